"""`train`."""

import asyncio
import random
import shutil
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

from tqdm import trange
from typer import Argument, Option

from byname.cli.options import Config, group
from byname.configs.settings import DEFAULT_PROFILE, load_settings
from byname.errors import BynameError
from byname.models.catalogue import CATALOGUE, CROSS_ENCODER, MINILM, READER_THRESHOLDS, Entry
from byname.models.convert_judge import convert_judge
from byname.models.convert_reader import convert_reader
from byname.models.ending import Ending
from byname.models.fetch import published_files
from byname.models.judge import Judge
from byname.models.loading import Loader
from byname.models.reader import Reader
from byname.models.trigger import Trigger
from byname.processes.management.boundaries import Dialogs
from byname.trainer import course, tone, trial
from byname.trainer.cast import FEWEST, Cast
from byname.trainer.clips import read_clips
from byname.trainer.households import utterances
from byname.trainer.markup import EXAMPLES, read_examples
from byname.trainer.scoring import score
from byname.trainer.streams import mask_of, synthesise
from byname.trainer.tagging import tagged
from byname.trainer.talk import TALK, Talk, read_talk
from byname.trainer.voices import fit_space

app = group("Train the models that ship with Byname.")

HELD_BACK = 12  # one example in this many

TalkFiles = Annotated[list[Path] | None, Option("--talk", help="In place of the shipped files.")]


@app.command()
def dialog(
    out: Annotated[Path, Argument(help="A new GGUF file, to name as `models.adapter`.")],
    base: Annotated[str | None, Option(help="The weights behind `models.dialog`.")] = None,
    files: TalkFiles = None,
    tasks: Annotated[list[str] | None, Option("--task", help="Teach only these.")] = None,
    steps: Annotated[int, Option(min=1, max=100_000)] = 480,
    examined: Annotated[int, Option(min=0, help="Held-back replies to score.")] = 200,
    seed: int = 0,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Train the dialog adapter. Run it again to resume. Needs the `train` extra."""
    _make_room(out)
    settings, mask = load_settings(config), mask_of(tasks or ())
    known = CATALOGUE["dialog"].get(settings.models.dialog)
    if not (base := base or (known.repo if known else "")):
        raise BynameError(
            "models.dialog is a file, so give --base: its weights' hub name or folder."
        )
    talk, held = _talk(files).split()
    with _with_torch():
        from byname.trainer.dialog import DialogTrainer
    recipe = zlib.crc32(repr((base, talk, mask, steps, seed, settings.agent)).encode())
    trainer, folder = DialogTrainer(base, seed), out.with_name(f"{out.name}.{recipe:08x}")
    trainer.train(course.households(talk, mask, settings, seed), steps, folder)
    trainer.export(out)
    shutil.rmtree(folder)
    print(f"Wrote {out}.")
    if examined and held.is_enough:
        with closing(course.households(held, mask, settings, seed)) as households:
            lessons = [*islice(chain.from_iterable(households), examined)]
        models = settings.models.model_copy(update={"adapter": out})
        tuned = settings.model_copy(update={"models": models, "endpoint": None})
        print(
            "Right, on talk that was held back:",
            *asyncio.run(course.examine(lessons, tuned)),
            sep="\n",
        )
    elif examined:
        print("It was not scored: there is too little talk to hold some back.")


@app.command()
def judge(
    out: Annotated[Path, Argument(help="A new folder, to name as `models.judge`.")],
    files: TalkFiles = None,
    households: Annotated[int, Option(min=1, max=2000)] = 80,
    seed: int = 0,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Train the judge of which memories answer a question. Needs the `train` extra."""
    _make_room(out)
    settings, (talk, held) = load_settings(config), _talk(files).split()
    with _with_torch():
        from byname.trainer.judge import train_judge
    published = published_files(Entry(*CROSS_ENCODER), offline=False)
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        adapter = Path(folder) / "judge.safetensors"
        train_judge(course.rulings(talk, settings, households, seed), adapter, seed=seed)
        convert_judge(published, out, adapter)
        adapter.rename(out / adapter.name)
    print(f"Wrote {out}.")
    if held.is_enough:
        rulings = course.rulings(held, settings, households // 15 + 1, seed)
        scores = course.examine_judge(Judge(out), rulings)
        print("Right, on talk that was held back:", *scores, sep="\n")
    else:
        print("It was not scored: there is too little talk to hold some back.")


@app.command()
def trigger(
    cohort: Annotated[Path, Argument(help="A table with the columns path and speaker.")],
    out: Annotated[Path, Argument(help="A new ONNX file, to name as `models.trigger`.")],
    files: TalkFiles = None,
    streams: Annotated[int, Option(min=1, max=2000)] = 400,
    steps: Annotated[int, Option(min=1, max=100_000)] = 1500,
    seed: int = 0,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Train the boundary trigger on these voices. Needs the `train` extra."""
    _make_room(out)
    clips, (talk, held) = read_clips(cohort, labelled=False), _talk(files).split()
    with _with_torch():
        from byname.trainer.trigger import train_trigger
    loader, chance = Loader(load_settings(config)), random.Random(seed)
    voiceprints, embedder = loader.voiceprints(), loader.trigger_embedder()
    embed, thresholds = cache(lambda text: embedder.embed([text])[0]), voiceprints.thresholds
    unheard = sorted({clip.speaker for clip in clips})[::5]
    scored = held.is_enough and len(unheard) >= FEWEST
    cast = Cast([c for c in clips if not (scored and c.speaker in unheard)], voiceprints, seed)
    some = (synthesise(talk, chance) for _ in trange(streams, desc="Streams", mininterval=1))
    lessons = [tagged(stream, cast, embed, thresholds, chance) for stream in some]
    train_trigger(lessons, out, steps=steps, seed=seed)
    print(f"Wrote {out}.")
    if not scored:
        print(f"It was not scored: that needs {5 * FEWEST} speakers, and talk to hold back.")
        return
    cast = Cast([clip for clip in clips if clip.speaker in unheard], voiceprints, seed + 1)
    tally = Counter[str]()
    for stream in (synthesise(held, chance) for _ in range(streams // 15 + 1)):
        takes, dialogs = (
            trial.takes_of(stream, cast, chance),
            Dialogs(Trigger(out), embed, thresholds),
        )
        tally += trial.score(stream, [*trial.play(stream, takes, dialogs, chance)])
    print("With talk and voices that were held back:", trial.report(tally), sep="\n")


@app.command()
def ending(
    out: Annotated[Path, Argument(help="A new file, in the place of models/ending.safetensors.")],
    examples: Annotated[list[Path] | None, Option(help="In place of the reader's.")] = None,
    files: TalkFiles = None,
    seed: int = 0,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Train the head that hears whether a sentence is whole. Needs the `train` extra."""
    _make_room(out)
    labelled = read_examples(*(examples or sorted(EXAMPLES.glob("*.txt"))))
    talk, held = _talk(files).split()
    with _with_torch():
        from byname.trainer.ending import cut_and_whole, train_ending
    encoder = Loader(load_settings(config)).trigger_embedder().encoder
    sentences = [*(one.reading.sentence for one in labelled), *utterances(talk, seed)]
    train_ending([*cut_and_whole(sentences, seed)], encoder, out, seed)
    head, tried = Ending(encoder, out), [*cut_and_whole(utterances(held, seed), seed)]
    right = sum((head.whole(text) > 0.5) == whole for text, whole in tried)
    print(f"Wrote {out}. On talk that was held back, it is right on {right} of {len(tried)}.")


@app.command()
def reader(
    out: Annotated[Path, Argument(help="A new folder, to name as `models.reader`.")],
    examples: Annotated[list[Path] | None, Option(help="In place of the shipped ones.")] = None,
    epochs: Annotated[int, Option(min=1)] = 14,
    seed: int = 0,
) -> None:
    """Train the reader, and score it on examples that are held back. Needs the `train` extra."""
    _make_room(out)
    labelled = read_examples(*(examples or sorted(EXAMPLES.glob("*.txt"))))
    held = {one for one in labelled if not zlib.crc32(one.reading.sentence.encode()) % HELD_BACK}
    if not held or len(held) == len(labelled):
        raise BynameError("There are too few examples to hold some back.")
    with _with_torch():
        from byname.trainer.reader import train_reader
    files = published_files(Entry(*MINILM), offline=False)
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        adapter = Path(folder) / "reader.safetensors"
        train_reader(
            [one for one in labelled if one not in held], adapter, epochs=epochs, seed=seed
        )
        convert_reader(files, out, adapter)
        adapter.rename(out / adapter.name)
    print(*score(Reader(out, READER_THRESHOLDS).read, list(held)), sep="\n")


@app.command("tone")
def train_tone(
    labels: Annotated[Path, Argument(help="A table with the columns path, speaker and emotion.")],
    out: Annotated[Path, Argument(help="A new file, to name as `models.tone`.")],
    everyday: Annotated[list[Path] | None, Option(help="A table of unlabelled talk.")] = None,
    acted: Annotated[bool, Option("--acted", help="Real feeling is milder than this.")] = False,
    seed: int = 0,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Train the tone head on labelled clips, and score it on speakers who are held back."""
    _make_room(out)
    clips = read_clips(labels, labelled=True)
    talk = [clip for table in everyday or () for clip in read_clips(table, labelled=False)]
    encoder = Loader(load_settings(config)).tone_encoder()
    samples = tone.samples_of(clips, encoder, seed)
    usual = tone.samples_of(talk, encoder, seed) if talk else None
    head = tone.fit(samples, usual, acted=acted)
    head.write(out)
    print(f"Wrote {out}, which tells {', '.join(head.tones)}.")
    if (accuracy := tone.held_out_accuracy(samples, usual)) is None:
        print("It was not scored: that needs every tone from at least two speakers.")
    else:
        print(f"Right on {accuracy:.1%} of the clips of speakers whom it never heard.")


@app.command()
def voices(
    cohort: Annotated[Path, Argument(help="A table with the columns path and speaker.")],
    out: Annotated[Path, Argument(help="A new file, in the place of models/campplus.safetensors.")],
    seed: int = 0,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Fit the space in which voiceprints are scored."""
    _make_room(out)
    clips = read_clips(cohort, labelled=False)
    fit_space(clips, Loader(load_settings(config)).voiceprints().model, seed).write(out)
    print(f"Wrote {out}.")


@contextmanager
def _with_torch() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise BynameError(f"Training needs {error.name}: pip install 'byname[train]'.") from error


def _talk(files: list[Path] | None) -> Talk:
    return read_talk(*(files or sorted(TALK.glob("*.toml"))))


def _make_room(out: Path) -> None:
    if out.exists():
        raise BynameError(f"{out} exists already. Choose another name.")
    out.parent.mkdir(parents=True, exist_ok=True)
