"""The reader: says what a sentence does, whether it is private, and which words make its facts.

It is MiniLM with an adapter and a few linear heads, trained by `byname train reader`. It can only
label words that were said, with the labels below. `trainer/examples/README.md` defines them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from byname.models.embedder import Encoder

LONGEST = 192  # tokens


class Act(StrEnum):
    TELL = auto()
    CHAT = auto()
    ASK = auto()
    COUNT = auto()
    FIRST = auto()
    LATEST = auto()
    CHANGE = auto()
    RECAP = auto()
    PROFILE = auto()
    SOURCE = auto()
    REMIND = auto()
    AGENDA = auto()
    CANCEL = auto()
    DISOWN = auto()
    HUSH = auto()
    FORGET = auto()
    ERASE = auto()
    YES = auto()
    NO = auto()


ACTS = tuple(Act)
# fmt: off
LABELS = (
    "", "kin", "name", "person", "nickname", "home", "origin", "job", "employer", "school", "age",
    "birthday", "vehicle", "allergy", "condition", "medicine", "diet", "likes", "dislikes", "hobby",
    "speaks", "owns", "did", "plan", "thing", "value", "place", "colour", "when", "message",
    "topic", "who", "how", "audible", "tone", "sound",
)
# fmt: on
PEOPLE = ("kin", "name", "person")
OF_A_THING = ("value", "place", "colour", "when")
OF_THE_TALK = ("who", "how", "audible", "tone", "sound")  # and not of what was said in it
POINTER = 48  # dimensions in which a span finds its head

# The columns of the heads' output. The first two are read from the mean of a sentence's tokens.
WIDTHS = {"act": len(ACTS), "private": 1, "label": len(LABELS), "begins": 1, "negated": 1}
WIDTHS |= {"seeks": POINTER, "offers": POINTER}

Scores = NDArray[np.float32]


@dataclass(frozen=True)
class Span:
    text: str
    start: int  # in the sentence
    label: str
    head: int | None = None  # the span that this one belongs to, or else the speaker
    holds: bool = True


@dataclass(frozen=True)
class Reading:
    sentence: str
    act: Act
    private: bool
    spans: tuple[Span, ...] = ()


@dataclass(frozen=True)
class ReaderThresholds:
    private: float  # the probability from which a sentence is private
    telling: float  # from which it tells, though small talk be likelier
    order: float  # below which an order is taken for a plain request


class Reader:
    def __init__(self, folder: Path, thresholds: ReaderThresholds) -> None:
        self._encoder = Encoder(folder / "model.onnx", folder / "tokenizer.json", LONGEST)
        with np.load(folder / "heads.npz") as heads:
            self._weight, self._bias = heads["weight"], heads["bias"]
        edges = np.cumsum([0, *WIDTHS.values()]).tolist()
        self._columns = dict(zip(WIDTHS, map(slice, edges, edges[1:]), strict=False))
        self._thresholds = thresholds

    def read(self, sentence: str) -> Reading:
        tokens, states = self._encoder.encode(sentence)
        output = states @ self._weight + self._bias
        scores = {name: output[:, columns] for name, columns in self._columns.items()}
        secrecy = 1 / (1 + np.exp(-scores["private"].mean()))
        # What it has not read, it cannot clear.
        private = bool(secrecy >= self._thresholds.private or len(states) >= LONGEST)
        found = list(_stretches(tokens.word_ids, scores))
        spans = []
        for first, last, label in found:
            start, end = tokens.token_to_chars(first)[0], tokens.token_to_chars(last)[1]
            holds = bool(scores["negated"][first : last + 1].mean() < 0)
            spans.append(Span(sentence[start:end], start, label, None, holds))
        attached = _attach(spans, [first for first, _, _ in found], scores)
        return Reading(sentence, self._act(scores["act"].mean(axis=0)), private, attached)

    def _act(self, scores: Scores) -> Act:
        chances = np.exp(scores - scores.max())
        chances /= chances.sum()
        act = ACTS[chances.argmax()]
        if act is Act.CHAT and chances[ACTS.index(Act.TELL)] >= self._thresholds.telling:
            return Act.TELL
        destroys = act in (Act.CANCEL, Act.DISOWN, Act.FORGET, Act.ERASE)
        return Act.ASK if destroys and chances.max() < self._thresholds.order else act


def _stretches(
    word_ids: list[int | None], scores: dict[str, Scores]
) -> Iterator[tuple[int, int, str]]:
    """Each span's first and last token, and its label. A word's tokens stay together."""
    best, begins = scores["label"].argmax(axis=1).tolist(), scores["begins"][:, 0].tolist()
    runs: list[list[int]] = []
    for word, group in groupby(range(len(word_ids)), word_ids.__getitem__):
        tokens = list(group)
        if word is None or not best[tokens[0]]:
            continue
        first = tokens[0]
        follows = runs and runs[-1][-1] == first - 1
        # Only people stand side by side with one label and nothing between them.
        alike = runs and best[first] == best[runs[-1][0]] and LABELS[best[first]] not in PEOPLE
        if follows and (begins[first] < 0 or alike):
            runs[-1] += tokens
        else:
            runs.append(tokens)
    for run in runs:
        yield run[0], run[-1], LABELS[1 + scores["label"][run, 1:].sum(axis=0).argmax()]


def _attach(spans: list[Span], firsts: list[int], scores: dict[str, Scores]) -> tuple[Span, ...]:
    """Give each span the likeliest head that its label allows, and that closes no circle."""
    for index, span in enumerate(spans):
        if span.label == "person":
            continue
        wanted = ("thing",) if span.label in OF_A_THING else ("kin", "person")
        heads: list[int | None] = [
            other
            for other, one in enumerate(spans)
            if one.label in wanted and not _leads_to(spans, other, index)
        ]
        if not heads or span.label not in OF_A_THING:
            heads.append(None)
        offers = scores["offers"][[0 if head is None else firsts[head] for head in heads]]
        spans[index] = replace(span, head=heads[(offers @ scores["seeks"][firsts[index]]).argmax()])
    return tuple(spans)


def _leads_to(spans: list[Span], start: int | None, goal: int) -> bool:
    while start is not None and start != goal:
        start = spans[start].head
    return start == goal
