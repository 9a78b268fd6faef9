"""The claims in a sentence that tells something. Each is relative to whoever said it."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from byname.configs.language import words
from byname.memchunks.mentions import SPEAKER, step, written
from byname.memchunks.records import Claim
from byname.memchunks.terms import terms
from byname.memchunks.times import find_time
from byname.memchunks.versions import EVENTS
from byname.models.reader import OF_A_THING, OF_THE_TALK, Span
from byname.processes.management.statements import statements
from byname.processes.retrieval.reading import People


def claims(people: People, at: datetime) -> list[Claim]:
    reading, language = people.reading, people.language
    text = next(statements(reading.sentence, language), None)
    if text is None:
        return []
    found = [one for n in range(len(reading.spans)) for one in _of_span(people, n, text, at)]
    if all(claim.predicate == "kin" for claim in found) and (not found or people.says_more(text)):
        subject = written(people.mention(people.principal()) or ())
        found.append(_dated(Claim(text, subject), reading.sentence, at, people))
    return list(dict.fromkeys(found))


def _of_span(people: People, index: int, text: str, at: datetime) -> Iterator[Claim]:
    spans = people.reading.spans
    span = spans[index]
    if (subject := people.mention(span.head)) is None:
        return
    head = None if span.head is None else spans[span.head]
    claim = Claim(text, written(subject), span.label, "", span.text, span.holds)
    if span.label == "kin":
        yield from _relations(people, index, replace(claim, thing=step(span.text).relation))
    elif span.label in ("name", "nickname"):
        # A wrong one would tie two people together, so the sentence must speak of naming.
        calls = not people.language.claims.calling.isdisjoint(words(text))
        if calls and (span.label == "nickname" or (head and head.label == "person")):
            yield replace(claim, predicate="nickname")
    elif span.label in ("person", "thing", "message", "topic", *OF_THE_TALK) or not _has_content(
        span, people
    ):
        return
    elif span.label in OF_A_THING:
        if head and head.label == "thing":
            claim = replace(claim, thing=head.text)
            yield _dated(claim, span.text, at, people) if span.label == "when" else claim
    elif span.label in EVENTS:
        later = [one.start for one in spans[index + 1 :] if one.label in EVENTS]
        earlier = any(one.label in EVENTS for one in spans[:index])
        clause = people.reading.sentence[span.start * earlier : min(later, default=None)]
        yield _dated(claim, clause, at, people)
    else:
        yield claim


def _relations(people: People, index: int, claim: Claim) -> Iterator[Claim]:
    names = people.names(index)
    for span in names:
        name = SPEAKER if people.named(span) == () else people.proper_name(span)
        yield replace(claim, value=name, holds=claim.holds and span.holds)
    # "My sister lives in York" says that there is one, without a claim for it.
    alone = not any(span.head == index for span in people.reading.spans)
    before = words(people.reading.sentence[: people.reading.spans[index].start])[-2:]
    new = not people.language.claims.articles.isdisjoint(before)
    stated = not claim.holds or (alone and (new or not people.says_more(claim.text)))
    if stated and not names and not people.is_title(index):
        yield replace(claim, value="")


def _has_content(span: Span, people: People) -> bool:
    return bool(terms(span.text, people.language)) or span.text[:1].isupper()


def _dated(claim: Claim, clause: str, at: datetime, people: People) -> Claim:
    when = find_time(clause, at, people.language, future=claim.predicate != "did")
    if when is None or (when.recurs and not claim.predicate):
        return claim
    return replace(claim, starts=when.start.timestamp(), ends=when.end.timestamp())
