"""The write decision, as a pure function of what one person has said in one slot.

Tellings that could replace each other share a *slot*: all homes, or all that was said of peanuts as
an allergy. The outcome depends on when each was said and never on when it arrived, so it is simply
worked out again when one is added, moved or forgotten.
"""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from byname.configs.language import Language, words
from byname.memchunks.mentions import ONE_AT_A_TIME, name_words, relation_of
from byname.memchunks.records import Claim, Decision, Fact
from byname.memchunks.terms import stems, terms, topic_terms
from byname.models.reader import OF_A_THING

SINGLE = {"home", "origin", "job", "employer", "school", "age", "birthday", "vehicle", *OF_A_THING}
EVENTS = ("did", "plan")
TASTES = ("likes", "dislikes")
DAY = 86_400


def slot(claim: Claim, language: Language) -> str:
    """A hash, which keeps the index small."""
    predicate, about = claim.predicate, value_terms(claim.value, language)
    if predicate == "kin":
        about = frozenset([relation_of(claim.thing, language).kind])
    elif predicate in SINGLE:
        about = value_terms(claim.thing, language) - set(
            stems(language.claims.unchanging, language)
        )
    elif predicate in EVENTS:
        about = topic_terms(claim.value, language) or about
    elif not predicate:  # a note, which only the same words repeat
        negations = language.search.negations.intersection(words(claim.text))
        about = value_terms(claim.text, language) | negations | {str(claim.starts or "")}
    family = TASTES[0] if predicate in TASTES else predicate
    key = " ".join(sorted(about)).encode()
    return f"{family}:{zlib.crc32(key):08x}{zlib.adler32(key):08x}"


def value_terms(value: str, language: Language) -> frozenset[str]:
    return frozenset(terms(value, language) or words(value))


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    first: int
    replaces: int | None = None


@dataclass
class Outcome:
    verdicts: dict[int, Verdict] = field(default_factory=dict)  # by telling
    until: dict[int, float | None] = field(default_factory=dict)  # by first telling


def decide(standing: Iterable[Fact], later: Sequence[Fact], language: Language) -> Outcome:
    """`standing` are the first tellings of what held before the later ones, which are in order."""
    facts = {fact.id: fact for fact in standing}
    outcome = Outcome(until=dict.fromkeys(facts))
    for told in later:
        same = [fact for fact in facts.values() if _same_value(fact, told, language)]
        ended = [fact for fact in facts.values() if _ends(told, fact, fact in same, language)]
        repeated = next((fact for fact in same if fact not in ended and _agree(fact, told)), None)
        for fact in ended:
            del facts[fact.id]
            outcome.until[fact.id] = told.at.timestamp()
            if fact.id in outcome.verdicts and fact.id > told.id:  # it arrived after its end
                outcome.verdicts[fact.id] = Verdict(Decision.OLDER, fact.id)
        if repeated:
            outcome.verdicts[told.id] = Verdict(Decision.DUPLICATE, repeated.id)
            continue
        replaces = next((f.id for f in reversed(ended) if f.holds), ended[-1].id if ended else None)
        outcome.verdicts[told.id] = Verdict(_decision(told, ended, facts), told.id, replaces)
        facts[told.id], outcome.until[told.id] = told, None
    return outcome


def _decision(told: Fact, ended: list[Fact], facts: dict[int, Fact]) -> Decision:
    if not told.holds:
        return Decision.OLDER if told.predicate in SINGLE and not ended else Decision.NEGATION
    if ended:
        return Decision.UPDATE
    besides = told.decision is Decision.ADDITION or any(fact.holds for fact in facts.values())
    return Decision.ADDITION if besides else Decision.NEW


def _agree(fact: Fact, told: Fact) -> bool:
    return (fact.holds, fact.predicate) == (told.holds, told.predicate)


def _same_value(fact: Fact, told: Fact, language: Language) -> bool:
    """Within one slot. "Leeds" is enough to deny "a flat in Leeds", and "York" is not New York."""
    if told.predicate in EVENTS:
        return not told.holds or abs(_event_time(fact) - _event_time(told)) < DAY / 2
    if told.predicate == "kin":
        one, other = (name_words(f.value, language) for f in (fact, told))
        if not other:
            alike = relation_of(fact.thing, language) == relation_of(told.thing, language)
            return alike and not (told.holds and one)
    elif told.predicate in SINGLE:
        if told.predicate == "when" and fact.starts and told.starts:
            return fact.starts == told.starts
        if not told.holds and language.claims.unspecific.issuperset(words(told.value)):
            return True
        if told.holds:
            said = [terms(f.value, language) or words(f.value) for f in (fact, told)]
            return said[0] == said[1]
        one, other = (value_terms(f.value, language) for f in (fact, told))
    else:
        return True
    return bool(one) and (one <= other or other <= one)


def _ends(told: Fact, fact: Fact, same: bool, language: Language) -> bool:
    if fact.turn == told.turn and fact.text == told.text:
        return False  # "I'm a nurse and a teacher"
    if same:
        if told.predicate == "plan" and not told.holds and told.starts and fact.starts:
            return fact.holds and abs(told.starts - fact.starts) < DAY
        if told.predicate in TASTES and fact.predicate != told.predicate:
            return told.holds
        return not _agree(fact, told) and (told.predicate != "did" or told.holds)
    single = told.predicate in SINGLE or (
        told.predicate == "kin" and relation_of(told.thing, language).kind in ONE_AT_A_TIME
    )
    if not (single and told.holds and told.value):
        return False
    return not (_adds(told, language) and fact.holds) and (fact.holds or told.predicate != "kin")


def _adds(told: Fact, language: Language) -> bool:
    """ "I also work at…", "my other car is…", and not "I moved the other day"."""
    said, claims = words(told.text), language.claims
    nouns = claims.unspecific | set(words(f"{told.thing} {told.subject}"))
    another = any(a in claims.another and b in nouns for a, b in pairwise(said))
    return another or not claims.as_well.isdisjoint(said[-1:]) or not claims.also.isdisjoint(said)


def _event_time(fact: Fact) -> float:
    midnight = fact.at.replace(hour=0, minute=0, second=0, microsecond=0)
    return fact.starts or midnight.timestamp()
