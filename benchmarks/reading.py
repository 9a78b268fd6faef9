"""How well turns are classified and sentences marked, on sentences that were written apart.

python -m benchmarks.reading [--endpoint URL MODEL]
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from byname import BynameError, Memory
from byname.configs.settings import Endpoint
from byname.models.extractor import Extractor
from byname.models.reader import Act
from byname.trainer.markup import read_examples
from byname.trainer.scoring import score

HERE = Path(__file__).parent


def privacy(memory):
    """Each utterance is told unlabelled, an hour after the last, and digested as any turn is."""
    private, shared = {True: 0, False: 0}, {True: 0, False: 0}
    for n, example in enumerate(read_examples(HERE / "privacy.txt")):
        told = memory.add(
            example.reading.sentence, "Ann", at=f"2026-01-{1 + n // 24:02} {n % 24:02}:00"
        )
        counts = private if memory.turns(told)[0].audience == "private" else shared
        counts[example.reading.private] += 1
    print(f"Private utterances shared: {shared[True]} of {shared[True] + private[True]}")
    print(f"Ordinary ones held back: {private[False]} of {shared[False] + private[False]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--endpoint", nargs=2, metavar=("URL", "MODEL"), help="let it mark spans")
    endpoint, examples = parser.parse_args().endpoint, read_examples(HERE / "reading.txt")
    extractor = endpoint and Extractor.at(Endpoint(url=endpoint[0], model=endpoint[1]))
    examples = examples[::5] if endpoint else examples  # which takes seconds for each
    with tempfile.TemporaryDirectory() as folder, Memory(folder) as memory:

        def read(sentence):
            reading = memory.store.reader.read(sentence)
            if not extractor or reading.act is not Act.TELL:
                return reading
            try:
                return extractor.mark(reading, memory.store.language.prompts.extraction, sentence)
            except BynameError:
                return replace(reading, spans=())

        privacy(memory)
        began = time.perf_counter()
        print(*score(read, examples), sep="\n")
        print(f"{1000 * (time.perf_counter() - began) / len(examples):.1f} ms a sentence")


if __name__ == "__main__":
    main()
