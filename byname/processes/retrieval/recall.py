"""Fills the two MemChunks for a turn, or finds that code must answer it or carry it out."""

from dataclasses import replace

from byname.configs.settings import Rules
from byname.memchunks import evidence, people, turns
from byname.memchunks.chunks import chunk_of, level1, level2
from byname.memchunks.mentions import Mention
from byname.memchunks.profiles import profile, tone_note
from byname.memchunks.records import Audience, Role, Speaker, StoredTurn
from byname.memchunks.wording import Line
from byname.models.reader import Act
from byname.processes.messages import Order, Recall, Recalled
from byname.processes.retrieval import reports
from byname.processes.retrieval.answering import Asking, as_question
from byname.processes.retrieval.inquiring import inquire
from byname.processes.retrieval.intent import Intent, intent_of
from byname.processes.retrieval.reading import People, read_turn
from byname.processes.store import Store

FINDS = 10
TO_ANSWER = 60  # seconds for which the agent's own question stays open


def recall(request: Recall, store: Store, rules: Rules) -> Recalled:
    company = request.company
    me = company.speaker.person
    if me.role is not Role.STRANGER and me.id not in store.mirror.known():
        return replace(without_memory(request, rules), gone=True)
    if not request.text:  # between turns, when nobody waits
        store.mirror.gather_names()
    with store.database.read() as db:
        earlier = turns.latest_of(db, me.id, request.at, rules.timing.dialog_gap)
    intent = _understood(request.query or request.text, request, earlier, store)
    if request.query:  # the model's own, which orders nothing and unlocks nothing
        intent = Intent(as_question(intent.query))
    asking = Asking.by(store, company, request.at, asked=intent.asks and not request.query)
    with store.database.read() as db:
        patience = people.patience(db, me)
        # No fact is shorter than four tokens.
        most = rules.budgets.level1 // 4
        own = profile(db, me.id, asking.unasked, asking.wording, most)
        if rules.tone:  # early enough to be sure of its place, but never before an allergy or two
            own[2:2] = tone_note(db, me.id, asking.unasked, asking.wording)
    saying, found = (None, []) if intent.order else _answer(intent, asking, request, earlier)
    return Recalled(
        request.take,
        level1(rules, me, own),
        chunk_of(saying.text, [saying]) if saying else level2(rules, request.at, found),
        saying.text if saying else "",
        intent.order,
        store.mirror.retractions,
        query=request.query,
        patience=patience,
    )


def without_memory(request: Recall, rules: Rules) -> Recalled:
    speaker = request.company.speaker.person
    return Recalled(request.take, level1(rules, speaker, []), level2(rules, request.at, []))


def _understood(text: str, request: Recall, earlier: list[StoredTurn], store: Store) -> Intent:
    """A turn may lean on those before it: "yes", "my brother", "where does she live?"."""
    language = store.language
    readings = read_turn(text, store.reader, language)
    pronoun = any(People(reading, language, None).has_pronoun() for reading in readings)
    antecedent = _antecedent(earlier, store) if pronoun else None
    intent = intent_of(text, readings, request.at, language, antecedent)
    if not (earlier and readings) or (request.at - earlier[0].at).total_seconds() > TO_ANSWER:
        return intent
    last = earlier[0]
    answers = readings[0].act in (Act.YES, Act.NO)
    if answers or intent.query.act is Act.ERASE:
        # Had that order been carried out, its turn would be gone too.
        order = _intent(last, store).order
        certain = Speaker(request.company.speaker.person, last.basis).sure
        if order and certain and (order.act is Act.ERASE or (order.act is Act.FORGET and answers)):
            if readings[0].act is Act.NO:
                return replace(intent, order=Order(Act.NO, "", ""))
            return replace(intent, order=replace(order, confirmed=True))
    if intent.principal and not intent.order and intent.query.predicate in ("", "kin"):
        with store.database.read() as db:
            reply = turns.replies_to(db, [last]).get(last.id)
        if reply and reports.asks_which(reply.text, language):
            return _intent(last, store).meaning(intent.principal)
    return intent


def _intent(turn: StoredTurn, store: Store) -> Intent:
    readings = read_turn(turn.text, store.reader, store.language)
    return intent_of(turn.text, readings, turn.at, store.language)


def _antecedent(earlier: list[StoredTurn], store: Store) -> Mention | None:
    return next(filter(None, (_intent(turn, store).principal for turn in earlier)), None)


def _answer(
    intent: Intent, asking: Asking, request: Recall, earlier: list[StoredTurn]
) -> tuple[Line | None, list[Line]]:
    """What the agent is to say itself, or else the lines for the dialog model."""
    query, store, company = intent.query, asking.store, request.company
    if query.act is Act.PROFILE and not query.whom:
        return reports.about_oneself(asking, company), []
    if query.act is Act.SOURCE:
        return reports.source(asking, earlier), []
    if query.act is Act.AGENDA:
        return reports.agenda(asking, company), []
    asking = replace(asking, weigh=store.weigh)
    if account := inquire(query, asking):
        return (None, list(account.lines)) if account.turns else (account.lines[0], [])
    language = store.language
    if not (language.content_words(query.text) or language.is_about_speaker(query.text)):
        return None, []
    found = asking.find(query, FINDS)
    if (name := evidence.shared_name(found)) and (rivals := evidence.namesakes(found)):
        return Line(asking.which(name, rivals), Audience.PRIVATE), []
    return None, asking.lines(found)
