"""Carries out what a turn orders. What the agent then says is of what has been committed."""

from dataclasses import dataclass, replace

from byname.memchunks import corrections, turns
from byname.memchunks.access import Company, Scope
from byname.memchunks.forgetting import Erasure
from byname.memchunks.records import Audience, Role, StoredTurn, Substance, new_id
from byname.memchunks.terms import topic_terms
from byname.models.reader import Act
from byname.processes.management import reminding
from byname.processes.messages import Order
from byname.processes.retrieval.answering import Asking
from byname.processes.retrieval.intent import intent_of
from byname.processes.retrieval.reading import read_turn

UNCONFIRMED = 3  # things told that are forgotten without asking first


@dataclass(frozen=True)
class Outcome:
    saying: str
    erased: Erasure | None = None


def carry_out(order: Order, turn: StoredTurn, company: Company, asking: Asking) -> Outcome:
    answers = asking.store.language.answers
    if order.act is Act.HUSH:  # which can harm nobody, whoever asks
        with asking.store.database.write() as db:
            corrections.make_private(db, [turn])
        meant = _that(order, turn, asking)
        with asking.store.database.write() as db:
            corrections.make_private(db, meant)
        return Outcome(answers.hushed)
    if order.act is Act.REMIND:
        return Outcome(reminding.set_reminder(order, turn, company, asking))
    if not (company.speaker.sure or order.confirmed):
        return Outcome(answers.unsure)
    if order.act is Act.CANCEL:
        return Outcome(reminding.cancel(order, turn, asking))
    if order.act is Act.DISOWN:
        return Outcome(_disown(order, turn, company, asking))
    return _erase(order, turn, company, asking)


def _that(order: Order, turn: StoredTurn, asking: Asking) -> list[StoredTurn]:
    """What the speaker last told, or what of theirs the agent last answered from."""
    if order.inline:
        return [turn]
    gap = asking.store.settings.agent.timing.dialog_gap
    with asking.store.database.read() as db:
        earlier = [t for t in turns.latest_of(db, turn.speaker_id, turn.at, gap) if t.id != turn.id]
        replies = turns.replies_to(db, earlier)
        for one in earlier:
            if one.substance is Substance.TELLS or reminding.asked_by(db, one):
                return [one]
            cited = replies[one.id].sources[:1] if one.id in replies else ()
            if own := [t for t in turns.by_id(db, cited) if t.speaker_id == turn.speaker_id]:
                return own
    return [one for one in earlier[:1] if one.substance is Substance.CHAT]


def _disown(order: Order, turn: StoredTurn, company: Company, asking: Asking) -> str:
    store, answers = asking.store, asking.store.language.answers
    if not (meant := _that(replace(order, inline=False), turn, asking)):
        return answers.nothing_to_change
    # A guest must not be able to put words into a member's mouth.
    trusted = order.whom and company.speaker.person.role is Role.MEMBER
    nodes = reminding.whom(order.whom or "", turn.speaker_id, asking) if trusted else []
    person = nodes[0].person if len(nodes) == 1 else None
    with store.database.write() as db:
        corrections.reassign(db, meant, person.id if person else new_id(), store.language)
    return answers.reassigned.format(name=person.name) if person else answers.disowned


def _erase(order: Order, turn: StoredTurn, company: Company, asking: Asking) -> Outcome:
    forgetting, answers = asking.store.forgetting, asking.store.language.answers
    if order.act is Act.ERASE:
        if not order.confirmed:
            return Outcome(answers.confirm_erase)
        erasure, saying = forgetting.of_person(company.speaker.person), answers.erased
    else:
        meant = _about(order.text, turn, asking) if order.text else _that(order, turn, asking)
        told = {one.text for one in meant if one.substance is Substance.TELLS}
        if len(told) > UNCONFIRMED and not order.confirmed:
            return Outcome(answers.confirm_forget.format(count=len(told)))
        if not meant:
            return Outcome(answers.nothing_to_change)
        # The order itself says what is to be forgotten.
        erasure, saying = forgetting.of_turns([*meant, turn]), answers.forgotten
    forgetting.erase(erasure)
    return Outcome(saying, erasure)


def _about(topic: str, turn: StoredTurn, asking: Asking) -> list[StoredTurn]:
    """Their own turns with the topic's words, or that answer it as a question."""
    store, language = asking.store, asking.store.language
    own = Scope(frozenset((turn.speaker_id, audience) for audience in Audience))
    found = store.search.having(topic_terms(topic, language), own)
    query = intent_of(topic, read_turn(topic, store.reader, language), turn.at, language).query
    if query.act is Act.ASK:  # "where I live"
        answers = replace(asking, scope=own).find(query, 1).answers
        with store.database.read() as db:
            found += turns.by_id(db, {fact.turn for fact in answers})
    return list({one.id: one for one in found if one.id != turn.id}.values())
