"""`train`."""

import tempfile
import zlib
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from byname.cli.options import Config, group
from byname.configs.settings import DEFAULT_PROFILE, load_settings
from byname.errors import BynameError
from byname.models.catalogue import MINILM, READER_THRESHOLDS, Entry
from byname.models.convert_reader import convert_reader
from byname.models.fetch import published_files
from byname.models.loading import Loader
from byname.models.reader import Reader
from byname.trainer import tone
from byname.trainer.clips import read_clips
from byname.trainer.markup import EXAMPLES, read_examples
from byname.trainer.scoring import score
from byname.trainer.voices import fit_space

app = group("Train the models that ship with Byname.")

HELD_BACK = 12  # one example in this many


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
    try:
        from byname.trainer.reader import train_reader
    except ImportError as error:
        raise BynameError(f"Training needs {error.name}: pip install 'byname[train]'.") from error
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


def _make_room(out: Path) -> None:
    if out.exists():
        raise BynameError(f"{out} exists already. Choose another name.")
    out.parent.mkdir(parents=True, exist_ok=True)
