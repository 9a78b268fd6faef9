"""`train`."""

import tempfile
import zlib
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from byname.cli.options import group
from byname.errors import BynameError
from byname.models.catalogue import MINILM, READER_THRESHOLDS, Entry
from byname.models.convert_reader import convert_reader
from byname.models.fetch import published_files
from byname.models.reader import Reader
from byname.trainer.markup import EXAMPLES, read_examples
from byname.trainer.scoring import score

app = group("Train the models that ship with Byname. Needs the `train` extra.")

HELD_BACK = 12  # one example in this many


@app.command()
def reader(
    out: Annotated[Path, Argument(help="A new folder, to name as `models.reader`.")],
    examples: Annotated[list[Path] | None, Option(help="In place of the shipped ones.")] = None,
    epochs: Annotated[int, Option(min=1)] = 14,
    seed: int = 0,
) -> None:
    """Train the reader, and score it on examples that are held back."""
    if out.exists():
        raise BynameError(f"{out} exists already. Choose another name.")
    labelled = read_examples(*(examples or sorted(EXAMPLES.glob("*.txt"))))
    held = {one for one in labelled if not zlib.crc32(one.reading.sentence.encode()) % HELD_BACK}
    if not held or len(held) == len(labelled):
        raise BynameError("There are too few examples to hold some back.")
    try:
        from byname.trainer.reader import train_reader
    except ImportError as error:
        raise BynameError(f"Training needs {error.name}: pip install 'byname[train]'.") from error
    files = published_files(Entry(*MINILM), offline=False)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        adapter = Path(folder) / "reader.safetensors"
        train_reader(
            [one for one in labelled if one not in held], adapter, epochs=epochs, seed=seed
        )
        convert_reader(files, out, adapter)
        adapter.rename(out / adapter.name)
    print(*score(Reader(out, READER_THRESHOLDS).read, list(held)), sep="\n")
