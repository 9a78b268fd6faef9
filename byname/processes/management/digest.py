"""Turns a stored turn into facts, and classifies it.

A turn waits on disk with no audience until this has committed, so the work survives a crash, and
doing it twice changes nothing.
"""

from byname.configs.language import Language
from byname.memchunks import turns
from byname.memchunks.database import Database
from byname.memchunks.records import Audience, Basis
from byname.models.embedder import Embedder
from byname.processes.management.privacy import Classifier
from byname.processes.management.statements import statements
from byname.processes.messages import Classified

SECRECY_REACHES = 120  # seconds, before and after the request


class Digester:
    def __init__(self, database: Database, embedder: Embedder, language: Language) -> None:
        self._database = database
        self._embedder = embedder
        self._language = language
        self.classifier = Classifier(embedder, language)

    def pending(self) -> list[str]:
        with self._database.read() as db:
            return turns.undigested(db)

    def digest(self, turn_id: str) -> list[Classified]:
        with self._database.read() as db:
            turn, *near = turns.with_neighbours(db, turn_id, SECRECY_REACHES)
        if any(self.classifier.asks_secrecy(neighbour.text) for neighbour in near):
            audience = Audience.PRIVATE
        else:
            audience = self.classifier.audience(turn.text, self._language.sentences(turn.text))
        hushed = near if self.classifier.asks_secrecy(turn.text) else []
        # Doubt about who spoke never becomes a fact.
        said = [] if turn.basis is Basis.DOUBTFUL else statements(turn.text, self._language)
        found = [self._fact(text) for text in said]
        with self._database.write() as db:
            turns.add_digest(db, turn, audience, found)
            for other in hushed:
                turns.make_private(db, other, list(statements(other.text, self._language)))
        changed = (Classified(other.id, Audience.PRIVATE) for other in hushed)
        return [Classified(turn.id, audience), *changed]

    def _fact(self, text: str) -> turns.NewFact:
        (vector,) = self._embedder.embed([text])
        return turns.NewFact(
            text, self._language.is_about_speaker(text), self._embedder.name, vector
        )
