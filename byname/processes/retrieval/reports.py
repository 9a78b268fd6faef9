"""Questions about the memory itself, which the agent answers without the dialog model."""

from collections.abc import Sequence

from byname.configs.language import Language
from byname.memchunks import reminders, turns
from byname.memchunks.access import Company, Scope
from byname.memchunks.chunks import chunk_of
from byname.memchunks.mentions import parsed
from byname.memchunks.profiles import profile
from byname.memchunks.queries import Query
from byname.memchunks.records import Audience, Reply, StoredTurn
from byname.memchunks.wording import Line
from byname.processes.retrieval.answering import Asking

MOST_SAID = 8  # lines in one answer


def about_oneself(asking: Asking, company: Company) -> Line:
    """It asks for no secret in particular, so in company it tells none."""
    me, answers = company.speaker.person, asking.store.language.answers
    guarded = not asking.unasked.sees(me.id, Audience.PRIVATE)
    scope = Scope(frozenset([(me.id, Audience.HOUSEHOLD)])) if guarded else asking.unasked
    with asking.store.database.read() as db:
        known = profile(db, me.id, scope, asking.wording, 2 * MOST_SAID)
    said = known[:MOST_SAID] or [Line(answers.nothing_known)]
    said += [Line(answers.more)] * (len(known) > MOST_SAID) + [Line(answers.withheld)] * guarded
    return _joined(said)


def source(asking: Asking, earlier: Sequence[StoredTurn]) -> Line:
    answers, wording = asking.store.language.answers, asking.wording
    with asking.store.database.read() as db:
        replies = turns.replies_to(db, earlier[:1])
        cited = [one for reply in replies.values() for one in reply.sources]
        said = sorted(turns.by_id(db, cited), key=lambda turn: cited.index(turn.id))
    said = [turn for turn in said if asking.scope.sees(turn.speaker_id, turn.audience)]
    said = said or [turn for reply in replies.values() for turn in _behind(reply, asking)]
    if not said:
        return Line(answers.no_source)
    turn = said[0]
    name, day = wording.name(turn.speaker_id), wording.day(turn.at)
    # The turn may hold more than the answer did, and that was not asked for.
    form = answers.source_alone if asking.guards(turn) else answers.source
    text = form.format(name=name[:1].upper() + name[1:], day=day, text=turn.text)
    return Line(text, turn.audience or Audience.PRIVATE, (turn.id,))


def agenda(asking: Asking, company: Company) -> Line:
    """What others have left for them is not told before its time."""
    me, answers, wording = company.speaker.person.id, asking.store.language.answers, asking.wording
    with asking.store.database.read() as db:
        pending = reminders.pending(db)
    waiting = [r for r in pending if r.recipient_id == me and r.due <= wording.now]
    own = [r for r in pending if (r.sender_id or r.recipient_id) == me and r not in waiting]
    lines = [
        Line(
            answers.agenda.format(
                name=wording.mention(parsed(one.whom)), when=wording.moment(one.due), text=one.text
            ),
            one.audience,
            (one.turn,) if one.turn else (),
        )
        for one in own
        if one.audience is Audience.HOUSEHOLD or asking.unasked.sees(me, one.audience)
    ]
    if len(lines) < len(own):
        lines.append(Line(answers.withheld))
    return _joined(
        lines[:MOST_SAID] or [Line(answers.one_waiting if waiting else answers.no_reminders)]
    )


def asks_which(reply: str, language: Language) -> bool:
    forms = (language.answers.which, language.answers.which_unknown)
    return reply.startswith(tuple(form.partition("{")[0] for form in forms))


def _behind(reply: Reply, asking: Asking) -> list[StoredTurn]:
    """A reply that cites nothing may have come from Level 1, or from the dialog so far."""
    query = Query(reply.text, asking.wording.now)
    found = asking.find(query, 3)
    return [one.turn for one in asking.choose(found) if one.score > 0.5]


def _joined(lines: Sequence[Line]) -> Line:
    chunk = chunk_of(" ".join(line.text for line in lines), lines)
    return Line(chunk.text, chunk.audience, chunk.sources)
