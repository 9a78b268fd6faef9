"""Carries out what a turn orders. What the agent then says is of what has been committed."""

from contextlib import suppress
from dataclasses import dataclass, replace

from byname.memchunks import corrections, turns
from byname.memchunks.access import OPERATOR, Company
from byname.memchunks.database import BusyError
from byname.memchunks.forgetting import Erasure
from byname.memchunks.records import Role, StoredTurn, Substance, new_id
from byname.memchunks.terms import topic_terms
from byname.models.reader import Act
from byname.processes.management import reminding
from byname.processes.messages import Order
from byname.processes.retrieval.answering import Asking
from byname.processes.retrieval.intent import QUESTIONS, intent_of
from byname.processes.retrieval.reading import read_turn

UNCONFIRMED = 3  # things told that are forgotten without asking first


@dataclass(frozen=True)
class Outcome:
    saying: str
    erased: Erasure | None = None


def carry_out(order: Order, turn: StoredTurn, company: Company, asking: Asking) -> Outcome:
    answers = asking.store.language.answers
    if order.act is Act.NO:
        return Outcome(answers.kept)
    if order.act is Act.HUSH:  # which can harm nobody, whoever asks
        meant = _about(order.text, turn, asking) if order.text else []
        meant = meant or ([] if order.continues else _that(order, turn, asking))
        with asking.store.database.write() as db:
            corrections.make_private(db, corrections.with_retellings(db, [turn, *meant]))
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
    store = asking.store
    with store.database.read() as db:
        earlier = turns.latest_of(
            db, turn.speaker_id, turn.at, store.settings.agent.timing.dialog_gap
        )
        earlier = [one for one in earlier if one.id != turn.id]
        replies = turns.replies_to(db, earlier)
        cited = {key: turns.by_id(db, reply.sources[:1]) for key, reply in replies.items()}
    for one in earlier:
        acts = {reading.act for reading in read_turn(one.text, store.reader, store.language)}
        if one.substance is Substance.TELLS or Act.REMIND in acts:
            return [one]
        if not acts.isdisjoint(QUESTIONS):
            return [t for t in cited.get(one.id, ()) if t.speaker_id == turn.speaker_id] or [one]
    return [one for one in earlier[:1] if one.substance is Substance.CHAT]


def _disown(order: Order, turn: StoredTurn, company: Company, asking: Asking) -> str:
    store, answers = asking.store, asking.store.language.answers
    if not (meant := _that(replace(order, inline=False), turn, asking)):
        return answers.nothing_to_change
    # A guest must not be able to put words into a member's mouth.
    whom = order.whom if company.speaker.person.role is Role.MEMBER else None
    nodes = reminding.whom(whom, turn.speaker_id, asking, guests=True) if whom else []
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
        # The order goes too, since it says what is to be forgotten, unless it has the correction.
        corrects = order.continues and not order.text
        erasure = forgetting.of_turns(meant if corrects else [*meant, turn])
        saying = answers.forgotten
    with suppress(BusyError):  # it is erased, and a job will scrub the file when it can
        forgetting.erase(erasure)
    return Outcome(saying, erasure)


def _about(topic: str, turn: StoredTurn, asking: Asking) -> list[StoredTurn]:
    """Their own turns with the topic's words, or that answer it as a question."""
    store, language = asking.store, asking.store.language
    own = OPERATOR.only(turn.speaker_id)
    found = store.mirror.having(topic_terms(topic, language), own)
    query = intent_of(topic, read_turn(topic, store.reader, language), turn.at, language).query
    if query.act is Act.ASK:  # "where I live"
        answers = replace(asking, scope=own).find(query, 1).answers
        with store.database.read() as db:
            found += turns.by_id(db, {fact.turn for fact in answers})
    return list({one.id: one for one in found if one.id != turn.id}.values())
