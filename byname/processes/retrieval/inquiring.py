"""Answers a question about the talk itself from the records, for one listener."""

from dataclasses import replace

from byname.memchunks import inquiries
from byname.memchunks.accounts import Account, Accountant
from byname.memchunks.queries import Inquiry, Query, focus_of
from byname.memchunks.records import Aspect, StoredTurn
from byname.memchunks.terms import topic_terms
from byname.memchunks.times import EVER
from byname.models.reader import Act
from byname.processes.retrieval.answering import Asking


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
    if tone is None or sound is None:
        return accountant.declined(language.observed.unlisted)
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

    said, period = found(query), query.period
    if query.act is Act.CHANGE and period and said and len({turn.episode for turn in said}) < 2:
        before = found(
            replace(query, period=replace(period, start=period.start - EVER, end=period.start))
        )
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
    found = {node.person.id for node in focus.nodes if node.person}
    return found, wording.mention(query.whom)


def _is_hearsay(name: str, inquiry: Inquiry, asking: Asking) -> bool:
    """Whether somebody has told what that person said."""
    wanted = topic_terms(f"{name} {inquiry.topic}", asking.store.language)
    return any(turn.substance for turn in asking.store.mirror.having(wanted, asking.scope))
