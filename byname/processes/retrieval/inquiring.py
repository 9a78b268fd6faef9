"""Answers a question about the talk itself from the records, for one listener."""

from dataclasses import replace

from byname.memchunks import inquiries
from byname.memchunks.accounts import Account, Accountant
from byname.memchunks.evidence import MOST_JUDGED
from byname.memchunks.queries import Inquiry, Query, focus_of
from byname.memchunks.records import Aspect, Audience, StoredTurn
from byname.memchunks.terms import topic_terms
from byname.memchunks.times import EVER, When
from byname.models.reader import Act
from byname.processes.retrieval.answering import Asking
from byname.processes.retrieval.introductions import sound_alike


def inquire(query: Query, asking: Asking) -> Account | None:
    """None where it is better answered from what people have told: "What did the vet say?"."""
    if (inquiry := query.inquiry) is None:
        return None
    store, language = asking.store, asking.store.language
    tone, sound = (
        said and inquiries.label_for(said, table, store.search, language)
        for said, table in ((inquiry.tone, language.tones), (inquiry.sound, language.sounds))
    )
    inquiry = replace(inquiry, tone=tone or "", sound=sound or "")
    speakers, whom = _speakers(query, asking)
    act = Act.ASK if query.act is Act.RECAP else query.act
    accountant = Accountant(inquiry, act, whom, asking.wording)
    if (inquiry.asks is Aspect.TONE or tone) and not store.settings.agent.tone:
        return accountant.declined(language.observed.tone_off)
    if tone is None or sound is None:
        # "What did Jo find frightening?" only seems to name a tone.
        told = asking.weigh and asking.choose(asking.find(query, MOST_JUDGED))
        return None if told else accountant.declined(language.observed.unlisted)
    said = _matching(replace(query, inquiry=inquiry), speakers, asking)
    plain = inquiry.asks is Aspect.WORDS and not (tone or sound)
    if plain and not said and (not speakers or _is_hearsay(whom or "", inquiry, asking)):
        return None
    return accountant.account(said, dated=query.period is not None)


def _matching(query: Query, speakers: set[str] | None, asking: Asking) -> list[StoredTurn]:
    assert query.inquiry is not None
    store = asking.store

    def found(asked: Query) -> list[StoredTurn]:
        said = inquiries.matching(
            asked, speakers, asking.scope, store.mirror, store.search, store.language
        )
        # In company, only a question that names a secret's topic asks for that secret.
        named = asked.inquiry and asked.inquiry.topic
        return [turn for turn in said if named or not asking.guards(turn)]

    period = query.period
    if query.act is not Act.CHANGE or period is None:
        return found(query)
    # "Than on Monday" reaches to now, and "since Monday" back to how it was before.
    said = found(replace(query, period=replace(period, end=period.end + EVER)))
    if len({turn.episode for turn in said}) == 1:
        before = found(replace(query, period=When(period.start - EVER, period.start)))
        said[:0] = [turn for turn in before if turn.episode == before[-1].episode]
    return said


def _speakers(query: Query, asking: Asking) -> tuple[set[str] | None, str | None]:
    """Whose turns it is about, if not anyone's, and how the agent would say that."""
    assert query.inquiry is not None
    mirror, wording, inquiry = asking.store.mirror, asking.wording, query.inquiry
    if inquiry.asks is Aspect.SPEAKER or query.whom is None:
        return None, None
    if not query.whom:
        return ({wording.listener}, wording.mention(())) if wording.listener else (None, None)
    with mirror.reading() as db:
        graph = mirror.graph(db, asking.scope)
    focus = focus_of(query, graph, wording.listener, wording.language)
    if found := {node.person.id for node in focus.nodes if node.person}:
        return found, wording.mention(query.whom)
    # Only someone who has spoken here can be meant, so a name that nobody has was misheard.
    said = " ".join(filter(None, query.whom[-1]))
    known = (p for p in mirror.people.values() if asking.scope.sees(p.id, Audience.HOUSEHOLD))
    alike = [person for person in known if not focus.nodes and sound_alike(said, person.name or "")]
    if len(alike) == 1:
        return {alike[0].id}, wording.name(alike[0].id)
    return set(), wording.mention(query.whom)


def _is_hearsay(name: str, inquiry: Inquiry, asking: Asking) -> bool:
    """Whether somebody has told what that person said."""
    wanted = topic_terms(f"{name} {inquiry.topic}", asking.store.language)
    return any(turn.substance for turn in asking.store.mirror.having(wanted, asking.scope))
