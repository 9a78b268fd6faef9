"""Scores a reader on examples that it was not trained on."""

from collections.abc import Callable, Iterator, Sequence

from byname.models.reader import Act, Reading
from byname.trainer.markup import Example

Triple = tuple[str, bool, str, str]


def score(read: Callable[[str], Reading], examples: Sequence[Example]) -> Iterator[str]:
    pairs = [(one.reading, read(one.reading.sentence)) for one in examples]
    for audience, private in (("Private", True), ("Open", False)):
        right = [got.private == private for wanted, got in pairs if wanted.private == private]
        yield f"{audience} sentences taken as such: {sum(right)} of {len(right)}"
    whole = [pair for pair, one in zip(pairs, examples, strict=True) if one.whole]
    yield f"Acts right: {sum(wanted.act is got.act for wanted, got in whole)} of {len(whole)}"
    for name, telling in (("Statements", True), ("Other sentences", False)):
        spans = [(_spans(a), _spans(b)) for a, b in whole if (a.act is Act.TELL) == telling]
        both = sum(len(a & b) for a, b in spans)
        due, given = sum(len(a) for a, _ in spans), sum(len(b) for _, b in spans)
        precision, recall = both / max(given, 1), both / max(due, 1)
        yield f"{name}' spans: precision {precision:.3f}, recall {recall:.3f}"


def _spans(reading: Reading) -> set[Triple]:
    """A span is right only with its exact words, its label, its sign and its head."""
    spans = reading.spans
    return {
        (one.label, one.holds, one.text, "" if one.head is None else spans[one.head].text)
        for one in spans
    }
