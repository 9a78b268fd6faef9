"""Faces, rooms, tone, sounds and recordings, on the real models and real data."""

import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import av
import cv2
import numpy as np
import pytest

from benchmarks import voxmem
from benchmarks.material import (
    DATA,
    halting,
    index,
    load,
    say,
    silence,
    speakers,
    whispered,
    write_wav,
)
from byname.configs.settings import load_settings
from byname.errors import BynameError
from byname.memchunks.formats.media import as_image, read_frames
from byname.memchunks.records import Faceprint, Person
from byname.memory import Memory
from byname.models import fetch
from byname.models.acoustics import convolved, mixed
from byname.models.catalogue import Entry
from byname.models.loading import Loader
from byname.models.tone import Head, Tone
from byname.processes.retrieval.faces import Tracker
from byname.processes.retrieval.view import View
from byname.runtime.audio import to_frame
from byname.runtime.camera import Camera
from byname.runtime.samples import faceprint_of, identify_voice, voiceprint_of
from byname.trainer.clips import read_clips
from tests.home import configured

pytestmark = pytest.mark.models


def lines(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def turns(done):
    return [line for line in lines(done) if line["type"] == "turn"]


def readers(count):
    return [own for name, own in speakers(fitted=False).items() if "libri" in name][:count]


def through_opus(audio, path):
    with av.open(str(path), "w") as media:
        stream = media.add_stream("libopus", 16_000, layout="mono", bit_rate=16_000)
        media.mux([*stream.encode(to_frame(audio, 16_000)), *stream.encode(None)])
    return path


def test_a_voice_enrolled_clean_is_known_through_a_room_and_opus_and_a_stranger_is_not(
    data, voiceprints, models, tmp_path
):
    take = partial(voiceprint_of, activity=models.hearing.activity, voiceprints=voiceprints)
    *known, stranger = readers(3)
    templates = {Person(str(n)): take(own[0], enrolling=True) for n, own in enumerate(known)}
    room = load(DATA / "rir/arroyo_house_living_room_close_a.flac")
    noise = np.random.default_rng(0).normal(size=16_000)
    for own, person in zip([*known, stranger], [*templates, None], strict=True):
        heard = mixed(convolved(load(own[4])[:64_000], room), noise, 15)
        voice = take(through_opus(heard, tmp_path / "clip.ogg"))
        match, score = identify_voice(voice, templates, voiceprints.thresholds)
        assert ((match and match.person), bool(score)) == (person, True)


def test_two_voices_with_no_pause_between_them_are_two_turns(data, voiceprints, byname, tmp_path):
    ann = say("cori", "I think that I will go for a long walk in the park")
    bo = say("john", "and where did I leave the keys to the car?")
    path = write_wav(tmp_path / "both.wav", np.concatenate([ann, bo]))
    first, second = turns(byname("replay", path, "--json"))
    assert ("park" in first["text"], "keys" in second["text"]) == (True, True)
    assert second["start"] == pytest.approx(len(ann) / 16_000, abs=0.4)


def test_photos_enrol_and_identify_however_they_were_saved(data, faces, byname, tmp_path):
    rows = index("faces_lfw")
    own, stranger = [row["path"] for row in rows[:5]], rows[-1]["path"]
    assert "3 views" in byname("people", "enrol", "Al", *own[:3]).stdout
    picture = cv2.imread(str(own[3]))
    cv2.imwrite(str(large := tmp_path / "large.PNG"), cv2.resize(picture, (3000, 3000)))
    cv2.imwrite(str(blank := tmp_path / "blank.jpg"), 0 * picture)
    jpeg = cv2.imencode(".jpg", np.rot90(picture))[1].tobytes()
    turn_right = b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"
    tag = b"\xff\xe1" + (len(turn_right) + 2).to_bytes(2) + turn_right
    (sideways := tmp_path / "phone.jpg").write_bytes(jpeg[:2] + tag + jpeg[2:])
    found = lines(byname("people", "identify", own[4], large, sideways, stranger, blank, "--json"))
    assert [line["person"] for line in found] == ["Al", "Al", "Al", None, None]
    assert "no speech or face" in byname("people", "enrol", "Bo", blank).stderr


def test_moving_lips_are_told_from_a_photo_that_is_waved_about(data, faces):
    rng, verdicts = np.random.default_rng(0), []
    for row in index("video_grid"):
        film = [(at, as_image(frame)) for at, frame in read_frames(row["path"])][::4]
        still = film[7][1]
        waved = [(at, np.roll(still, rng.integers(-6, 6, 2), (0, 1))) for at, _ in film]
        for frames in (film, waved):
            tracker, view = Tracker(faces, dict), View("camera", faces.thresholds)
            for at, image in frames:
                view.see(tracker.look(image, at), at, speech=0.7 < at < 2.1)
            verdicts.append(view.alone(0.7, 2.1)[1])
    assert (sum(verdicts[::2]) >= 8, sum(verdicts[1::2])) == (True, 0)


@pytest.mark.parametrize("command", [["import"], ["replay", "--remember"]])
def test_a_video_teaches_the_voice_of_a_known_face(data, faces, voiceprints, byname, command):
    film = DATA / "video_grid/lbax4n.mpg"
    with Memory() as memory:
        memory.enrol("Tom", faces.name, [Faceprint(faceprint_of(film, faces).vector)])
    assert byname(*command, film).returncode == 0
    assert lines(byname("people", "list", "--json"))[0]["voice_seconds"] > 1
    assert lines(byname("recall", "blue", "--json"))[0]["hits"][0]["speaker"] == "Tom"


async def test_a_local_camera_hands_over_its_frames_and_says_when_it_stops(data):
    class Watching(list):
        def see(self, _, frame):
            self.append(frame().shape)

        post = list.append

    await Camera(str(index("video_grid")[0]["path"])).run(session := Watching())
    assert (len(session) > 70, session[0]) == (True, (288, 360, 3))
    assert "stopped" in session[-1].reason
    with pytest.raises(BynameError, match="Cannot open the camera"):
        Camera("/no/such/camera")


def test_tone_is_heard_in_the_voice_and_not_in_the_words_or_what_is_behind_them(data, models):
    tones, excerpt = models.hearing.tones, models.hearing.activity.excerpt
    clips = read_clips(DATA / "emotion_ravdess/index.tsv", labelled=True)[128::3]
    judged = [(c.tone, tones.measure(excerpt(c.audio()))) for c in clips]
    judged = [(wanted, *tones.head.judge(manner, [])) for wanted, manner in judged if manner]
    aroused = (Tone.HAPPY, Tone.ANGRY)
    assert np.mean([(wanted in aroused) == (got in aroused) for wanted, got, _ in judged]) > 0.75
    assert all(0 < confidence <= 1 for *_, confidence in judged)

    flat = say("john", "I am absolutely furious about the broken window in the kitchen.")
    cheering = load(next(r["path"] for r in index("sounds_home") if r["label"] == "cheering"))
    ways = (flat, mixed(flat, cheering, 15), whispered(flat), halting(flat))
    assert [tones.head.judge(tones.measure(excerpt(audio)), [])[0] for audio in ways] == [
        Tone.NEUTRAL,
        Tone.NEUTRAL,
        Tone.WHISPERING,
        Tone.HESITANT,
    ]
    assert tones.measure(excerpt(flat[:4000])) is None


def test_a_voice_that_always_sounds_bright_comes_to_be_neutral(models):
    head = models.hearing.tones.head
    neutral, happy, angry = (
        head.points[head.tones.index(t)] for t in ("neutral", "happy", "angry")
    )
    usual = (happy + np.random.default_rng(0).normal(0, 0.5, (80, 3))).tolist()
    assert [head.tones[head.chances(happy, some).argmax()] for some in ([], usual)] == [
        "happy",
        "neutral",
    ]
    assert (
        head.tones[head.chances(angry, [neutral.tolist()] * 10 + [angry.tolist()] * 6).argmax()]
        == "angry"
    )


def test_a_turn_carries_its_tone_and_sounds_and_one_setting_turns_each_off(
    data, sounds, byname, tmp_path
):
    dog = load(DATA / "sounds_esc10/dog_bark/1-59513-A.flac")
    speech = np.pad(say("john", "I will put the kettle on in a minute."), 16_000)
    path = write_wav(
        tmp_path / "talk.wav", np.concatenate([mixed(speech, dog, 10), silence(8), speech])
    )
    noisy, clean = (
        turn for turn in turns(byname("replay", path, "--json")) if "kettle" in turn["text"]
    )
    assert ("dog barking" in noisy["sounds"], clean["sounds"], clean["tone"]) == (
        True,
        [],
        "neutral",
    )
    hearing = Loader(configured(tone=False, sounds=False, enrolment="none")).hearing()
    assert (hearing.tones, hearing.sounds, hearing.voiceprints) == (None, None, None)
    assert Loader(configured(enrolment="none")).sight() is None


def test_a_recording_is_imported_and_can_be_asked_about(
    data, voiceprints, sounds, byname, tmp_path
):
    dog = load(DATA / "sounds_esc10/dog_bark/1-59513-A.flac")
    ann = np.pad(say("cori", "The lamp in the hall needs a new bulb before the weekend."), 16_000)
    bo = say("john", "I will go to the shop and buy some bread this afternoon.") / 3
    path = write_wav(tmp_path / "talk.wav", np.concatenate([mixed(ann, dog, 10), silence(2), bo]))
    assert (
        lines(byname("import", path, "--wearer", "Ann", "--person", "Bo", "--json"))[0]["waiting"]
        == 0
    )
    asked = (
        "Who brought up the lamp?\nWhat did I say while the dog was barking?\nDid Bo sound angry?"
    )
    answers = [
        one["answer"] for one in lines(byname("recall", "-", "--as", "Ann", "--json", typed=asked))
    ]
    assert answers[0].startswith("You spoke of the lamp")
    assert ("new bulb" in answers[1], answers[2]) == (
        True,
        "I have no record that Bo sounded angry.",
    )


def test_a_tone_head_is_trained_on_a_users_own_table_and_then_used(data, byname, tmp_path):
    rows = [row for row in index("emotion_emodb") if row["emotion"] in ("neutral", "angry")][:30]
    table = [
        "Speaker;Emotion;Path",
        *(f"{r['speaker']};{r['emotion'].title()};{r['path']}" for r in rows),
    ]
    (path := tmp_path / "labels.csv").write_text("\r\n".join([*table, ";;"]), encoding="utf-8-sig")
    assert "never heard" in byname("train", "tone", path, tmp_path / "head.json").stdout
    (tmp_path / "my.toml").write_text(f"models.tone = '{tmp_path / 'head.json'}'")
    head = Loader(load_settings(str(tmp_path / "my.toml"))).tones().head
    assert (type(head), head.tones) == (Head, (Tone.NEUTRAL, Tone.ANGRY))
    path.write_text("\n".join([*table, f"03;bored;{rows[0]['path']}"]))
    assert (
        "line 32: 'bored' is none of" in byname("train", "tone", path, tmp_path / "b.json").stderr
    )


def test_a_model_from_outside_the_hub_is_kept_only_if_it_is_the_right_file(tmp_path, monkeypatch):
    monkeypatch.setenv("BYNAME_CACHE", str(tmp_path / "cache"))
    (tmp_path / "weights.bin").write_bytes(b"weights")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever).start()
        entry = partial(Entry, f"http://127.0.0.1:{server.server_port}", ("weights.bin",))
        right = entry(sha256=hashlib.sha256(b"weights").hexdigest())
        try:
            with pytest.raises(fetch.MissingModelError):
                fetch.published_files(entry(sha256="0" * 64), offline=False)
            fetch.published_files(right, offline=False)
        finally:
            server.shutdown()
    assert fetch.published_files(right, offline=True)["weights.bin"].read_bytes() == b"weights"


def test_the_voxmem_adapter_answers_from_the_sessions_or_declines(voiceprints, tmp_path):
    def session(stamp, *texts):
        for number, text in enumerate(texts):
            clip = write_wav(tmp_path / f"{stamp[:10]}-{number}.wav", say("cori", text))
            stamped = [{"type": "text", "text": f"Session timestamp: {stamp}"}] * (number == 0)
            yield {"role": "user", "content": [*stamped, {"type": "audio", "audio": str(clip)}]}
            yield {"role": "assistant", "content": "Your bike is purple."}

    told = "I went to the market this morning and bought some apples and some cheese for the week."
    history = [
        {"role": "system", "content": "Be brief."},
        *session("2025-05-25 09:05", told, told, "My bike is green."),
    ]
    replies = [
        voxmem.run([*history, next(session("2025-12-15 00:49", question))])["response_text"]
        for question in ("What colour is my bike?", "What did I say while the dog was barking?")
    ]
    assert ("green" in replies[0], replies[1]) == (True, "insufficient evidence")
