"""A few steps of each training, exported, and loaded by the runtime."""

import csv
import json

import gguf
import numpy as np
import pytest

from benchmarks.material import VOICES, say, write_wav
from byname.configs.settings import load_settings
from byname.errors import BynameError
from byname.models.adapter import merge
from byname.models.judge import Bearing
from byname.models.loading import Loader
from byname.models.trigger import WINDOW, Tag, tracks
from byname.trainer import course
from byname.trainer.streams import mask_of
from byname.trainer.talk import TALK, read_talk

pytestmark = pytest.mark.models

SMALL = "SmolLM2-135M-Instruct"


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="needs the train extra")


def settings_file(path, **models):
    path.write_text("\n".join(f"models.{k} = {json.dumps(str(v))}" for k, v in models.items()))
    return path


def write_gguf(path, tensors, alpha=None):
    writer = gguf.GGUFWriter(path, "llama")
    if alpha:
        writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, alpha)
    for name, tensor in tensors.items():
        writer.add_tensor(name, np.asarray(tensor, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def test_an_adapter_is_added_to_its_own_model_and_refused_by_another(tmp_path):
    lora = {"w.lora_a": [[1, 2, 3]], "w.lora_b": [[1], [10]]}
    adapter = write_gguf(tmp_path / "lora.gguf", lora, alpha=2)
    merge(write_gguf(tmp_path / "own.gguf", {"w": np.ones((2, 3))}), adapter, tmp_path / "out")
    assert gguf.GGUFReader(tmp_path / "out").tensors[0].data.tolist() == [[3, 5, 7], [21, 41, 61]]
    for other in ({"w": np.ones((3, 3))}, {"v": np.ones((2, 3))}):
        with pytest.raises(BynameError, match="another model"):
            merge(write_gguf(tmp_path / "other.gguf", other), adapter, tmp_path / "out")


def test_an_adapter_for_another_base_is_trained_examined_and_used(torch, byname, tmp_path):
    out, small = tmp_path / "own.gguf", settings_file(tmp_path / "small.toml", dialog=SMALL)
    done = byname("train", "dialog", out, "--steps", 2, "--examined", 2, "--config", small)
    assert "held back" in done.stdout, done.stderr
    own = settings_file(tmp_path / "own.toml", dialog=SMALL, adapter=out)
    assert "Robin: " in byname("chat", "--as", "Ann", "--config", own, typed="Hello.\n").stdout
    wrong = settings_file(tmp_path / "wrong.toml", adapter=out)
    assert "another model" in byname("chat", "--config", wrong, typed="Hello.\n").stderr


def test_training_that_is_interrupted_resumes_to_the_same_adapter(torch, tmp_path, monkeypatch):
    from byname.trainer import dialog

    monkeypatch.setattr(dialog, "SAVE_EVERY", 1)
    monkeypatch.setattr(dialog, "PACK", 1)
    taught = next(
        course.households(read_talk(*TALK.glob("*.toml")), mask_of([]), load_settings(), 0)
    )

    def trained(name, lessons):
        trainer = dialog.DialogTrainer(f"HuggingFaceTB/{SMALL}", seed=0)
        trainer.train((one for one in [lessons]), 3, tmp_path / name)
        trainer.export(out := tmp_path / f"{name}.gguf")
        return out.read_bytes()

    def save_and_stop(state, path, save=dialog._save):
        save(state, path)
        if path.name == "progress":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(dialog, "_save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            trained("cut", taught)
    assert trained("cut", []) == trained("whole", taught)


def test_a_judge_is_trained_examined_and_loads(torch, byname, tmp_path):
    done = byname("train", "judge", out := tmp_path / "judge", "--households", 1)
    assert "held back" in done.stdout, done.stderr
    judge = Loader(load_settings(str(settings_file(tmp_path / "own.toml", judge=out)))).judge()
    (own, _), (other, _) = judge.weigh("Where do I live?", ["You live in Leeds.", "Cats purr."])
    assert (own, other) == (Bearing.ANSWERS, Bearing.NONE)


def test_an_ending_head_is_trained_and_examined(torch, byname, tmp_path):
    (examples := tmp_path / "few.txt").write_text("ask|open|Where do I live?")
    talk = TALK / "doorway.toml"
    done = byname("train", "ending", tmp_path / "own", "--examples", examples, "--talk", talk)
    assert "held back" in done.stdout, done.stderr


def test_a_trigger_is_trained_and_loads(torch, voiceprints, byname, tmp_path):
    words = "Good morning. This is what I sound like when I talk about my day at home, at length."
    clips = [write_wav(tmp_path / f"{voice}.wav", say(voice, words)) for voice in VOICES]
    with (table := tmp_path / "voices.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "speaker"), *zip(clips * 2, "abcd", strict=False)])
    done = byname(
        "train", "trigger", table, out := tmp_path / "own.onnx", "--streams", 2, "--steps", 3
    )
    assert "Wrote" in done.stdout, done.stderr
    loader = Loader(load_settings(str(settings_file(tmp_path / "own.toml", trigger=out))))
    assert loader.trigger().tag(tracks([], [(0, 1)], 2, WINDOW)) in Tag
