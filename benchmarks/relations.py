"""Two-hop questions among 200 people: is the turn with the answer in the first five hits?

python -m benchmarks.relations [--seed N] [--others SHARE]

Forty members each tell of two people, and of a relation of each of those, in random order. With
`--others`, that share of what is said of anyone is said by another member.
"""

import argparse
import random
import tempfile
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.material import write_lines
from byname import Memory

MEMBERS, CHAINS, ATTRIBUTES, K = 40, 2, 4, 5


def world(material, rng, others):
    """What is said, as speakers and texts; and each question, with its asker and answer."""
    names = {sex: rng.sample(material[key], 130) for sex, key in (("f", "women"), ("m", "men"))}

    def someone(sex=""):
        return names[sex or max(names, key=lambda key: len(names[key]))].pop()

    def say(member, forms, **words):
        teller = rng.choice(members) if rng.random() < others else member
        said.append(
            (member if forms is material["own_link"] else teller, rng.choice(forms).format(**words))
        )
        return said[-1][1]

    members, said, asked = [someone() for _ in range(MEMBERS)], [], []
    for member in members:
        spouse = rng.choice(["husband", "wife"])  # nobody has both
        for near in rng.sample([r for r in material["relation"] if r["word"] != spouse], CHAINS):
            far = rng.choice(material["relation"])
            head, name = someone(near["sex"]), someone(far["sex"])
            say(member, material["own_link"], name=head, word=near["word"])
            say(member, material["other_link"], name=name, head=head, word=far["word"])
            for person in (head, name):
                for about in rng.sample(material["attribute"], ATTRIBUTES):
                    text = say(
                        member, about["tell"], name=person, value=rng.choice(about["values"])
                    )
                    whom = f"my {near['word']}'s {far['word']}"
                    if person == name:
                        asked.append((member, rng.choice(about["ask"]).format(whom=whom), text))
    rng.shuffle(said)
    return said, asked


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--material", type=Path, default=Path(__file__).with_suffix(".toml"))
    parser.add_argument("--others", type=float, default=0)
    options = parser.parse_args()
    material = tomllib.loads(options.material.read_text(encoding="utf-8"))
    said, asked = world(material, random.Random(options.seed), options.others)
    began = datetime(2026, 1, 1, tzinfo=UTC)
    lines = [
        {"speaker": speaker, "text": text, "at": (began + timedelta(hours=n)).isoformat()}
        for n, (speaker, text) in enumerate(said)
    ]
    places = []
    with tempfile.TemporaryDirectory() as folder, Memory(folder) as memory:
        memory.import_files(write_lines(Path(folder, "talk.jsonl"), lines))
        for asker, question, answer in asked:
            hits = [hit.text for hit in memory.recall(question, asker=asker, k=K).hits]
            places.append(hits.index(answer) if answer in hits else K)
            if answer not in hits:
                print(f"Missed: {asker}: {question} -> {answer}")
    passed, first = sum(place < K for place in places), places.count(0)
    print(f"{len(lines)} turns, {len(asked)} questions")
    print(f"pass@{K}: {passed / len(asked):.3f}, first: {first / len(asked):.3f}")


if __name__ == "__main__":
    main()
