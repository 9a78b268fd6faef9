"""Chooses, from what a search found, the few sentences that Level 2 is to hold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from byname.configs.language import Language
from byname.memchunks.access import Scope
from byname.memchunks.graph import Node
from byname.memchunks.lookup import DECISIVE
from byname.memchunks.mentions import parsed
from byname.memchunks.queries import is_about
from byname.memchunks.records import Audience, Fact, StoredTurn, Substance, narrowest
from byname.memchunks.search import Find, Found, Search
from byname.memchunks.terms import terms
from byname.memchunks.versions import EVENTS, SINGLE, TASTES
from byname.memchunks.wording import Line, Wording, capital
from byname.models.judge import Bearing
from byname.models.reader import OF_A_THING, Act

LEXICAL_WEIGHT = 0.15  # of a turn's share of the best BM25 score, added to a sentence's cosine
RELEVANT = 0.27  # less is no evidence
ABOUT_THEM = 0.2  # where the question and the sentence name one person in two ways
ASKED_FOR = 0.3  # to be said in company; one unrelated fact in forty scores this
FAINTLY_RELEVANT = 0.05
RIVAL = 0.12  # a sentence this far behind the best would only distract a small model
MOST = 3
MOST_WEIGHED = 16  # sentences
MOST_JUDGED = 5
OUTJUDGED = 2.5  # log odds behind the best answer

Weigh = Callable[[str, Sequence[Line]], Sequence[tuple[Bearing, float]]]


@dataclass(frozen=True)
class Statement:
    turn: StoredTurn
    text: str
    facts: Sequence[Fact]  # none until the turn is digested
    score: float = 0
    leads: bool = False  # to the answer, and is not it

    @property
    def outdated(self) -> list[Fact]:
        return [fact for fact in self.facts if fact.until is not None]


def choose(
    found: Found, search: Search, unasked: Scope, wording: Wording, weigh: Weigh | None
) -> list[Statement]:
    """Best first. `unasked` is what all who are present may hear without its owner's asking."""
    language = wording.language
    # "What is on this week?" and "Tell me about Bo" do not ask for any secret in particular.
    broad = found.query.predicate in EVENTS and bool(found.query.period)
    broad = broad or found.query.act in (Act.PROFILE, Act.RECAP)
    answers = {fact.id for fact in found.answers if fact.until is None}
    said = [
        (find, one)
        for find in found.finds
        for one in _statements(find, language)
        if not (broad and is_guarded_secret(one.turn, unasked))
    ]
    told = [(find, one) for find, one in said if _concerns(one, found, language)]
    answers |= {fact.id for fact in found.answers if found.query.act is Act.CHANGE}
    if outright := [one for _, one in told if any(fact.id in answers for fact in one.facts)]:
        return _distinct(outright)
    if found.query.predicate == "kin" and found.focus.bridges:
        bridging = [one for _, one in told if one.turn.number in found.focus.bridges]
        return _distinct([one for one in bridging if any(f.predicate == "kin" for f in one.facts)])
    if weigh and found.query.act is Act.ASK and not broad:
        scored = [_scored(one, find, found, search) for find, one in said[:MOST_WEIGHED]]
        return _judged(scored, found, unasked, wording, weigh)
    scored = [_scored(one, find, found, search) for find, one in told[:MOST_WEIGHED]]
    enough = [one for one in scored if one.score >= _needed(one, found, unasked, language)]
    enough.sort(key=lambda one: -one.score)
    close = [one for one in enough if one.score >= enough[0].score - RIVAL]
    return sorted(_distinct(close)[:MOST], key=lambda one: bool(one.outdated))


def _judged(
    scored: Sequence[Statement], found: Found, unasked: Scope, wording: Wording, weigh: Weigh
) -> list[Statement]:
    """The answers, or else what leads to one."""
    likely = [
        one
        for one in sorted(scored, key=lambda one: -one.score)
        if _concerns(one, found, wording.language) or _may_concern(one, found, wording)
        if not (is_guarded_secret(one.turn, unasked) or found.focus.loosely)
        or one.score >= _needed(one, found, unasked, wording.language)
    ]
    likely = _distinct(likely)[:MOST_JUDGED]
    verdicts = weigh(found.query.text, [_line(one, wording) for one in likely]) if likely else []
    ranked = sorted(zip(likely, verdicts, strict=True), key=lambda pair: -pair[1][1])
    answers = [(one, odds) for one, (bearing, odds) in ranked if bearing is Bearing.ANSWERS]
    close = [one for one, odds in answers if odds >= answers[0][1] - OUTJUDGED][:MOST]
    leads = [replace(one, leads=True) for one, (bearing, _) in ranked if bearing is Bearing.LEADS]
    withheld = [  # from Level 1, which would have had them if the speaker were alone
        one
        for one in likely
        if one.turn.audience is Audience.HOUSEHOLD
        and not unasked.sees(one.turn.speaker_id, one.turn.audience)
        and one.score >= _needed(one, found, unasked, wording.language)
    ]
    return sorted(close, key=lambda one: bool(one.outdated)) or leads[:1] or withheld[:1]


def _may_concern(one: Statement, found: Found, wording: Wording) -> bool:
    """The asker's own words may be about someone whom the graph lacks, as "I play tennis with Jo"
    is about "my tennis partner"."""
    focus, predicate = found.focus, found.query.predicate
    if one.turn.speaker_id != wording.listener or one.outdated:
        return False
    if predicate in (*DECISIVE, *OF_A_THING, *TASTES):
        # Who has a home, a taste or a thing is for the facts to say, and not for the judge.
        return not (focus.paths or any(fact.predicate == predicate for fact in one.facts))
    return not focus.paths or focus.speakers == {wording.listener}


def lines(chosen: Sequence[Statement], found: Found, wording: Wording) -> list[Line]:
    said = [_line(one, wording) for one in chosen]
    named = [node for node in found.focus.nodes if node.names]
    whom = found.query.whom
    if not (said and named and whom and found.focus.bridges):
        return said
    # The model is told who "my sister's husband" is, and need not work it out.
    names = wording.listed(dict.fromkeys(node.names[0] for node in named))
    relation = wording.mention(whom)
    bridge = capital(wording.language.wording.relation.format(relation=relation, name=names))
    links = [f.turn for f in found.finds if f.turn.number in found.focus.bridges]
    sources = (*said[0].sources, *(turn.id for turn in links))  # the answer's is cited first
    audience = narrowest(said[0].audience, *(turn.audience or Audience.PRIVATE for turn in links))
    line = Line(bridge, audience, sources)
    if found.query.predicate == "kin":
        return [line]
    return said if relation.casefold() in said[0].text.casefold() else [line, *said]


def shared_name(found: Found) -> str:
    """The bare name that a question asks about, if more than one person has it."""
    whom = found.query.whom or ()
    bare = len(whom) == 1 and not whom[0].relation and found.query.act is not Act.TELL
    named = [node for node in found.focus.nodes if node.names]
    return whom[0].name if bare and len(named) > 1 else ""


def namesakes(found: Found) -> list[Node]:
    """Those who share the name, where the answer would differ between them."""
    near = (fact for find in found.finds[:MOST] if find.bm25 for fact in find.facts)
    told = [f for f in found.answers or near if f.predicate != "kin" and f.until is None]
    answers = {
        frozenset(fact.first for fact in told if is_about(fact, node.mentions)): node
        for node in found.focus.nodes
    }
    rivals = [node for facts, node in answers.items() if facts]
    return rivals if len(rivals) > 1 else []


def _statements(find: Find, language: Language) -> Iterator[Statement]:
    turn = find.turn
    if find.facts:
        for text in dict.fromkeys(fact.text for fact in find.facts):
            yield Statement(turn, text, [fact for fact in find.facts if fact.text == text])
    elif turn.substance is Substance.TELLS and not turn.digested:
        for sentence in language.sentences(turn.text):
            if told := language.told(sentence):
                yield Statement(turn, told, ())


def _concerns(one: Statement, found: Found, language: Language) -> bool:
    """So that "my appointment" never finds another's, nor "where do I live" my sister's home."""
    focus, query = found.focus, found.query
    same_kind = [fact for fact in one.facts if fact.predicate == query.predicate != ""]
    if query.predicate in SINGLE and same_kind:
        current = [fact for fact in same_kind if fact.until is None]
        if query.act is Act.TELL or not (current or query.act is Act.CHANGE):
            return False
    said = terms(one.text, language)
    if focus.loosely:
        # The relation may be a misheard word, so only the sentence's own score can tell.
        return one.turn.speaker_id == focus.asker and all(fact.subject for fact in same_kind)
    if not focus.paths:
        return focus.unknown.issubset(said)
    if any(map(focus.covers, one.facts)) or one.turn.number in focus.bridges:
        return not same_kind or query.predicate == "kin" or any(map(focus.covers, same_kind))
    if one.turn.speaker_id in focus.speakers:  # who is speaking of someone else here
        exact = query.predicate in DECISIVE and one.facts and one.turn.speaker_id != focus.asker
        return not (exact or same_kind)
    if one.turn.speaker_id == focus.asker and focus.relation and focus.relation.issubset(said):
        return not same_kind  # "I gave my sister a scarf"
    # "My boss Sam" is not about my brother Sam, but a bare "Sam" may be.
    steps = [parsed(fact.subject)[-1] for fact in one.facts if fact.subject]
    another = any(s.relation and focus.names & set(terms(s.name, language)) for s in steps)
    own = bool(same_kind) and not any(fact.subject for fact in same_kind)
    return not (another or own or focus.names.isdisjoint(said))


def is_guarded_secret(turn: StoredTurn, unasked: Scope) -> bool:
    private = turn.audience is not Audience.HOUSEHOLD
    return private and not unasked.sees(turn.speaker_id, turn.audience)


def _scored(one: Statement, find: Find, found: Found, search: Search) -> Statement:
    alone = len(one.text) > len(one.turn.text) - 20
    cosine = find.cosine if alone else float(search.embed(one.text) @ found.vector)
    return replace(one, score=cosine + LEXICAL_WEIGHT * find.bm25)


def _needed(one: Statement, found: Found, unasked: Scope, language: Language) -> float:
    if unasked.sees(one.turn.speaker_id, one.turn.audience):
        if found.query.act is Act.PROFILE:
            return FAINTLY_RELEVANT
        spoken_of = any(fact.subject and found.focus.covers(fact) for fact in one.facts)
        return ABOUT_THEM if spoken_of else RELEVANT
    # It is the speaker's own, which the others may hear only because the speaker asks for it.
    if language.is_about_speaker(found.query.text):
        # Level 1 would have held the everyday ones, had the speaker been alone.
        return FAINTLY_RELEVANT if one.turn.audience is Audience.HOUSEHOLD else ASKED_FOR
    # "Where is Bo?" does not ask for "Bo is getting a bike".
    on_topic = (found.terms - found.focus.names).intersection(terms(one.text, language))
    return ASKED_FOR if on_topic else float("inf")


def _distinct(statements: Sequence[Statement]) -> list[Statement]:
    seen: dict[object, Statement] = {}
    for one in statements:
        same = frozenset(fact.first for fact in one.facts) or (one.turn.speaker_id, one.text)
        seen.setdefault(same, one)
    return list(seen.values())


def _line(one: Statement, wording: Wording) -> Line:
    turn = one.turn
    text = wording.said(turn.speaker_id, one.text, turn.at, one.facts)
    if one.outdated:
        rest = [wording.brief(fact) for fact in one.facts if fact.until is None]
        earlier = wording.language.wording.earlier.format(text=text)
        text = " ".join(filter(None, rest)) or earlier
    if one.leads:
        text = wording.language.wording.lead.format(text=text)
    return Line(text, turn.audience or Audience.PRIVATE, (turn.id,))
