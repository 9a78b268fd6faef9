"""Reminders and messages: setting one, cancelling one, and finding one that can be said now."""

from datetime import datetime, timedelta

from byname.memchunks import people, reminders
from byname.memchunks.access import Company
from byname.memchunks.graph import Node
from byname.memchunks.mentions import parsed
from byname.memchunks.records import Audience, Basis, Person, Reminder, Role, Speaker, StoredTurn
from byname.memchunks.terms import terms, topic_terms
from byname.memchunks.times import DAY, HOUR, MINUTE
from byname.processes.messages import Order
from byname.processes.retrieval.answering import Asking
from byname.processes.store import Store

MORNING = 6 * HOUR  # when a reminder for a whole day falls due


def set_reminder(order: Order, turn: StoredTurn, company: Company, asking: Asking) -> str:
    answers, wording, me = asking.store.language.answers, asking.wording, company.speaker.person
    if me.role is Role.STRANGER:
        return answers.unknown
    if company.speaker.basis is Basis.DOUBTFUL:
        return answers.unsure
    if order.whom is None or not (order.text or order.start):
        return answers.incomplete
    if order.whom and me.role is not Role.MEMBER:
        return answers.members_only
    if order.end and order.end <= turn.at:
        return answers.past
    mention, nodes = parsed(order.whom), whom(order.whom, me.id, asking, guests=not order.private)
    if len(nodes) > 1:
        return asking.which(mention[-1].name or mention[-1].relation, nodes)
    recipient = nodes[0].person if nodes else None
    due = _due(order, turn.at, asking.store.settings.agent.timing.dialog_gap)
    audience = Audience.PRIVATE if order.private else Audience.HOUSEHOLD
    to = recipient.id if recipient else None
    with asking.store.database.write() as db:
        reminders.add(
            db, Reminder(turn.id, turn.id, me.id, to, order.whom, order.text, audience, due)
        )
    when = wording.moment(due) if order.start else answers.next_time
    when = when if recipient else answers.once_met.format(when=when)
    return answers.reminder_set.format(name=wording.mention(mention), when=when)


def cancel(order: Order, turn: StoredTurn, asking: Asking) -> str:
    language = asking.store.language
    wanted = topic_terms(f"{order.text} {order.whom or ''}".replace("=", " "), language)
    with asking.store.database.write() as db:
        own = [
            r for r in reminders.pending(db) if turn.speaker_id == (r.sender_id or r.recipient_id)
        ]
        meant = [r for r in own if wanted.issubset(terms(f"{r.text} {r.whom}", language))]
        if len(meant) == 1 or (meant and order.every):
            reminders.cancel(db, [one.id for one in meant])
            return language.answers.cancelled_all if meant[1:] else language.answers.cancelled
    if not meant:
        return language.answers.nothing_to_change
    return language.answers.which_reminder.format(count=len(meant))


def whom(mention: str, sender: str, asking: Asking, *, guests: bool = False) -> list[Node]:
    """The stored people whom a sender could mean. A member comes before a guest of that name."""
    mirror = asking.store.mirror
    with mirror.reading() as db:
        paths = mirror.graph(db, asking.scope).resolve(sender, parsed(mention))
    nodes = list(dict.fromkeys(path.node for path in paths if path.node.person))
    steps = parsed(mention)
    # Anyone can give any name, so a guest is never taken for someone who was spoken of.
    if nodes or paths or not guests or len(steps) != 1 or steps[0].relation:
        return nodes
    named = (
        p for p in mirror.people.values() if str(p.name).casefold() == steps[0].name.casefold()
    )
    return [Node(guest, [str(guest.name)]) for guest in named]


def take_due(store: Store, company: Company, at: datetime) -> tuple[Reminder, str] | None:
    """One that is due for this speaker and that all present may hear. It is held until released."""
    with store.database.read() as db:
        due = reminders.due(db, at)
    me = company.speaker.person
    for one in due:
        sender = store.mirror.known().get(one.sender_id or me.id)
        if sender and _is_for(one, me, sender, store) and company.may_be_told(sender, one.audience):
            with store.database.write() as db:
                held = reminders.hold(db, one)
            if held:
                return one, _said(one, me, sender, Asking.by(store, company, at, asked=False))
    return None


def _is_for(reminder: Reminder, person: Person, sender: Person, store: Store) -> bool:
    if reminder.recipient_id:
        with store.database.read() as db:
            return people.successor(db, reminder.recipient_id) == person.id
    # They had only been spoken of. A guest who merely gives that name is not shown to be them.
    alone = Asking.by(store, Company(Speaker(sender, Basis.OPERATOR)), reminder.due, asked=False)
    meant = [node.person for node in whom(reminder.whom, sender.id, alone)]
    return person.role is Role.MEMBER and meant == [person]


def _said(reminder: Reminder, to: Person, sender: Person, asking: Asking) -> str:
    answers, text = asking.store.language.answers, reminder.text.rstrip(".!?")
    if not text:
        return answers.bare_reminder.format(name=to.name)
    if sender.id == to.id:
        return answers.reminder.format(name=to.name, text=asking.wording.addressed(text))
    return answers.message.format(name=to.name, sender=sender.name, text=text)


def _due(order: Order, now: datetime, dialog_gap: float) -> datetime:
    """One for oneself with no exact time is not said straight back."""
    soonest = now if order.whom else now + timedelta(seconds=dialog_gap)
    if order.start is None or order.end is None:
        return soonest
    length = order.end - order.start
    if length <= MINUTE:
        return order.start
    return max(order.start + MORNING * (length >= DAY - HOUR), min(soonest, order.end))
