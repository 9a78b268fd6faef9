"""How well turns are classified and sentences marked, on sentences that were written apart.

python -m benchmarks.reading [--endpoint URL MODEL]
"""

import argparse
import csv
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from benchmarks.material import DATA
from byname import BynameError, Memory
from byname.configs.settings import Endpoint
from byname.memchunks import facts
from byname.memchunks.terms import terms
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


def persona(memory):
    """PersonaExt labels one triple in each utterance, which often tells more, and is noisy."""
    language, tally = memory.store.language, Counter()
    with (DATA / "text_personaext/index.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    for number, row in enumerate(rows):
        turn = memory.add(row["utterance"], f"Speaker {number}")
        with memory.store.database.read() as db:
            found = facts.of_turns(db, [turn])[turn]
        tail = set(terms(row["tail"], language))
        valued = [
            not tail.isdisjoint(terms(f"{one.value} {one.thing}", language))
            for one in found
            if one.predicate
        ]
        kept = any(tail <= set(terms(one.text, language)) for one in found)
        tally.update(kept=kept, marked=any(valued), any=bool(valued))
    print(
        f"PersonaExt, {len(rows)} utterances: a fact's sentence has the tail in",
        f"{tally['kept'] / len(rows):.2f}. A value has it in {tally['marked'] / len(rows):.2f}",
        f"(recall), and in {tally['marked'] / tally['any']:.2f} of those with a value (precision).",
    )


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
        persona(memory)


if __name__ == "__main__":
    main()
