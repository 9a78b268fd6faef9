"""The answers that code works out: how many, the first, the latest, and what has changed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from byname.configs.language import any_of, words
from byname.memchunks import facts, schema
from byname.memchunks.access import Scope
from byname.memchunks.mentions import relation_of, written
from byname.memchunks.mirror import Mirror
from byname.memchunks.queries import Focus
from byname.memchunks.records import Audience, Fact, StoredTurn, Substance, narrowest
from byname.memchunks.search import Found
from byname.memchunks.terms import stems, terms, topic_terms
from byname.memchunks.times import find_time
from byname.memchunks.versions import EVENTS, SINGLE, slot
from byname.memchunks.wording import Line, Wording, capital, resting_on
from byname.models.reader import Act

MOST_OCCASIONS = 5000  # turns that one count reads
CITED = 20
LONGEST_OCCASION = timedelta(days=400)


@dataclass(frozen=True)
class Tally:
    line: Line
    turns: Sequence[StoredTurn] = ()  # that it picked out, best first


@dataclass(frozen=True)
class _Occasion:
    at: datetime
    turn: StoredTurn
    day: str


def tally(found: Found, mirror: Mirror, scope: Scope, wording: Wording) -> Tally | None:
    query = found.query
    if found.focus.unknown or found.focus.loosely:
        return None
    if query.act is Act.CHANGE:
        return _change(found, mirror, scope, wording)
    if query.act is Act.COUNT and query.predicate not in ("", *EVENTS):
        return _how_many(found, mirror, scope, wording)
    if query.act not in (Act.COUNT, Act.FIRST, Act.LATEST):
        return None
    occasions = _occasions(found, mirror, scope, wording)
    if not occasions:
        return None
    table, days = wording.language.wording, {one.at.date() for one in occasions}
    occasions.sort(key=lambda one: one.at, reverse=query.act is not Act.FIRST)
    if query.act is Act.COUNT:
        form = table.times if len(days) > 1 else table.once
    else:
        form, occasions = table.first if query.act is Act.FIRST else table.latest, occasions[:1]
    said = list(dict.fromkeys(one.turn for one in occasions))
    text = form.format(count=len(days), day=occasions[0].day)
    audience = narrowest(*(turn.audience or Audience.PRIVATE for turn in said))
    return Tally(Line(text, audience, tuple(turn.id for turn in said[:CITED])), said[:CITED])


def _occasions(found: Found, mirror: Mirror, scope: Scope, wording: Wording) -> list[_Occasion]:
    """Each time that the thing was done, or spoken of."""
    query, language, focus = found.query, wording.language, found.focus
    light = frozenset(terms(query.text, language)) - topic_terms(query.text, language)
    wanted = topic_terms(query.thing, language) - focus.names or found.terms - light
    wanted = wanted - set(stems(language.search.doing, language)) or wanted  # "a game of tennis"
    said = mirror.having(wanted, scope, MOST_OCCASIONS)
    with mirror.reading() as db:
        told = facts.of_turns(db, (turn.id for turn in said))
    occasions = []
    for turn in (turn for turn in said if turn.substance is Substance.TELLS):
        for text in language.sentences(turn.text):
            own = [fact for fact in told[turn.id] if wanted.issubset(terms(fact.text, language))]
            if not wanted.issubset(terms(text, language)) or not _theirs(turn, own, focus):
                continue
            happened = query.predicate == "did"
            if happened and not _happened(text, own, wording):
                continue
            occasions += _dated(turn, text if happened else "", wording)
    period = query.period
    return [one for one in occasions if not period or period.start <= one.at < period.end]


def _dated(turn: StoredTurn, text: str, wording: Wording) -> list[_Occasion]:
    """One for each day that the words name, as in "on Monday and Wednesday", or else the turn's."""
    parts = text.split(wording.language.wording.both.format(first="", last=""))
    times = (find_time(part, turn.at, wording.language, future=False) for part in parts)
    past = (w for w in times if w and w.start <= turn.at and w.end - w.start < LONGEST_OCCASION)
    named = [_Occasion(when.start, turn, wording.period(when)) for when in past]
    return named or [_Occasion(turn.at, turn, wording.day(turn.at))]


def _theirs(turn: StoredTurn, own: Sequence[Fact], focus: Focus) -> bool:
    if not focus.paths:
        return True
    told = [fact for fact in own if fact.predicate != "kin"]
    return any(map(focus.covers, told)) if told else turn.speaker_id in focus.speakers


def _happened(text: str, own: Sequence[Fact], wording: Wording) -> bool:
    """A plan, a wish, a liking and "I didn't" are not occasions."""
    if done := [fact for fact in own if fact.predicate == "did"]:
        return any(fact.holds for fact in done)
    search = wording.language.search
    unreal = not (search.negations | search.supposing).isdisjoint(words(text))
    return not unreal and not any(fact.predicate not in ("", "kin") for fact in own)


def _how_many(found: Found, mirror: Mirror, scope: Scope, wording: Wording) -> Tally | None:
    focus, table = found.focus, schema.facts
    with mirror.reading() as db:
        if found.query.predicate == "kin":
            values = [node.names[0] for node in focus.nodes if node.names]
            told = facts.load(db, schema.turns.c.number.in_(focus.bridges), scope=scope)
        else:
            theirs = facts.spoken_as(focus.mentions)
            current = (table.c.predicate == found.query.predicate, table.c.until.is_(None))
            told = facts.load(db, theirs, *current, table.c.holds, scope=scope)
            told = [fact for fact in told if focus.covers(fact)]
            values = list({fact.first: fact.value for fact in told}.values())
    values = list({value.casefold(): value for value in values}.values())
    # "I have three brothers" and "I own two bikes" give their own numbers.
    asked = found.query.whom[-1].relation if found.query.whom else ""
    spelt = any_of(tuple(forms.split()[0] for forms in wording.language.calendar.numbers))
    numbered = rf"(?i)\b(?:\d+|{spelt}) \w* ?{re.escape(asked)}"
    plural = asked and any(re.search(numbered, find.turn.text) for find in found.finds)
    if not values or plural or found.query.predicate == "owns":
        return None
    text = wording.language.wording.number.format(count=len(values), values=wording.listed(values))
    return Tally(resting_on(text, told))


def _change(found: Found, mirror: Mirror, scope: Scope, wording: Wording) -> Tally | None:
    if found.query.predicate in EVENTS:
        return None
    versions, whose = _versions(found, mirror, scope, wording)
    values = list({fact.first: fact for fact in versions if fact.value}.values())
    # "I moved from Leeds" names a past home, unless that is known already.
    held = {fact.value.casefold() for fact in values if fact.holds}
    values = [fact for fact in values if fact.holds or fact.value.casefold() not in held]
    values = [f for f in values if not wording.language.claims.unspecific >= set(words(f.value))]
    values.sort(key=lambda fact: (fact.holds, fact.at))
    now = [fact.value for fact in values if fact.holds and fact.until is None]
    before = [fact.value for fact in values if not fact.holds or fact.until is not None]
    if not before or whose is None:
        return None
    table = wording.language.wording
    text = (table.change if now else table.ended).format(
        whose=whose,
        noun=wording.noun(values[-1]),
        before=table.then.join(before),
        value=wording.listed(now) if now else "",
    )
    return Tally(resting_on(capital(text), values[::-1]))


def _versions(
    found: Found, mirror: Mirror, scope: Scope, wording: Wording
) -> tuple[Sequence[Fact], str | None]:
    """Every version of what is asked about, and whose it is."""
    query, table, language = found.query, schema.facts, wording.language
    owner = next(filter(None, map(wording.whose, found.focus.nodes)), None)
    if query.predicate == "kin" and query.whom:
        kind, head = relation_of(query.whom[-1].relation, language).kind, query.whom[:-1]
        theirs = (table.c.speaker_id == wording.listener, table.c.subject == written(head))
        with mirror.reading() as db:
            told = facts.load(db, *theirs, table.c.predicate == "kin", scope=scope)
        whose = language.wording.whose.format(name=wording.mention(head))
        same = [fact for fact in told if relation_of(fact.thing, language).kind == kind]
        return same, whose if head else language.wording.your
    owner = owner or (wording.mention(query.whom) if query.whom else language.wording.the)
    if found.answers:
        return found.answers[::-1], owner
    # With no predicate to go by, it is whatever the best find says that can change.
    near = (fact for find in found.finds[:2] if find.bm25 for fact in find.facts)
    if best := next((f for f in near if f.predicate in SINGLE and found.focus.covers(f)), None):
        theirs = (table.c.speaker_id == best.owner, table.c.subject == best.subject)
        with mirror.reading() as db:
            return facts.load(db, *theirs, table.c.slot == slot(best, language), scope=scope), owner
    return [], owner
