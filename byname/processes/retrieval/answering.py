"""From a query to what answers it. The live agent and `Memory.recall` both come through here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from byname.memchunks import evidence, insights, turns
from byname.memchunks.access import OPERATOR, Company, Scope
from byname.memchunks.graph import Node
from byname.memchunks.queries import Query
from byname.memchunks.records import Audience, StoredTurn
from byname.memchunks.search import Found
from byname.memchunks.tally import Tally, tally
from byname.memchunks.terms import terms
from byname.memchunks.wording import Line, Wording
from byname.models.reader import Act
from byname.processes.store import Store

RECAPPED = 3  # episodes


@dataclass(frozen=True)
class Asking:
    """One listener's use of the memory at one time."""

    store: Store
    wording: Wording
    scope: Scope
    unasked: Scope  # without what the others may hear only because its owner asks
    weigh: evidence.Weigh | None = None  # for a prompt, which has no room for doubtful lines

    @classmethod
    def by(cls, store: Store, company: Company | None, at: datetime, *, asked: bool) -> "Asking":
        """With no company, it is the operator who asks."""
        known = store.mirror.known()
        listener = company.speaker.person.id if company else None
        wording = Wording(store.language, listener, known, at)
        if company is None:
            return cls(store, wording, OPERATOR, OPERATOR)
        unasked = company.scope(known.values())
        scope = company.scope(known.values(), asked=True) if asked and company.others else unasked
        return cls(store, wording, scope, unasked)

    def guards(self, turn: StoredTurn) -> bool:
        return evidence.is_guarded_secret(turn, self.unasked)

    def find(self, query: Query, most: int) -> Found:
        return self.store.search.find(query, self.scope, self.wording.listener, most)

    def tally(self, found: Found) -> Tally | None:
        return tally(found, self.store.mirror, self.scope, self.wording)

    def choose(self, found: Found) -> list[evidence.Statement]:
        return evidence.choose(found, self.store.search, self.unasked, self.wording, self.weigh)

    def lines(self, found: Found) -> list[Line]:
        """For Level 2: what code has worked out, and then what was said."""
        if found.query.act is Act.RECAP and not found.query.thing:
            return self._recap(found)
        chosen = self.choose(found)
        if computed := self.tally(found):
            cited = [one for one in chosen if one.turn.id in computed.line.sources[:1]]
            if found.query.act is Act.CHANGE:  # the words of an old value hold what its label lacks
                cited = [one for one in chosen if one.outdated]
            return [computed.line, *evidence.lines(cited, found, self.wording)]
        return [*evidence.lines(chosen, found, self.wording), *self._patterns(found)]

    def which(self, name: str, rivals: Sequence[Node]) -> str:
        """The question that tells namesakes apart."""
        answers = self.store.language.answers
        choices = dict.fromkeys(self._described(node, name) for node in rivals)
        if None in choices or len(choices) < 2:
            return answers.which_unknown.format(name=name)
        listed = self.wording.listed(map(str, choices), either=True)
        return answers.which.format(name=name, choices=listed)

    def _described(self, node: Node, name: str) -> str | None:
        """By what is no secret, since anyone may be listening."""
        with self.store.database.read() as db:
            told = turns.by_number(db, [link.turn for link in node.introduced])
        shared = {turn.number for turn in told if turn.audience is Audience.HOUSEHOLD}
        links = [link for link in node.introduced if link.turn in shared]
        links.sort(key=lambda link: link.owner != self.wording.listener)
        names = [*node.names[: bool(node.person)], *(link.name for link in links)]
        if fuller := next((own for own in names if len(own) > len(name)), None):
            return fuller
        if link := next((link for link in links if not link.subject), None):
            table = self.store.language.wording
            own = link.owner == self.wording.listener
            whose = table.your if own else table.whose.format(name=self.wording.name(link.owner))
            return f"{whose} {link.relation}"
        return None

    def _recap(self, found: Found) -> list[Line]:
        who = found.focus.speakers or {self.wording.listener or ""}
        with self.store.database.read() as db:
            summaries = insights.summaries(db, self.unasked, who, found.query.period, RECAPPED)
        said = (self.wording.said(one.owner, one.text, began) for one, began in summaries)
        return [
            Line(text, one.audience, one.sources)
            for text, (one, _) in zip(said, summaries, strict=True)
        ]

    def _patterns(self, found: Found) -> list[Line]:
        with self.store.database.read() as db:
            known = insights.patterns(db, self.unasked, found.focus.speakers)
        language = self.store.language
        near = (one for one in known if found.terms.intersection(terms(one.text, language)))
        return [self.wording.pattern(one) for one in near][:1]


def as_question(query: Query) -> Query:
    """Whatever is typed into a search is a question, however it is worded."""
    kept = (Act.COUNT, Act.FIRST, Act.LATEST, Act.CHANGE, Act.RECAP, Act.PROFILE)
    return query if query.act in kept else replace(query, act=Act.ASK)
