"""Fills the two MemChunks from the store."""

from collections.abc import Sequence

from byname.configs.language import load_language
from byname.configs.settings import Rules
from byname.memchunks import people
from byname.memchunks.chunks import level1, level2
from byname.memchunks.database import Database
from byname.memchunks.records import Fact, Person
from byname.memchunks.search import Search
from byname.processes.messages import Recall, Recalled


def recall(request: Recall, database: Database, search: Search, rules: Rules) -> Recalled:
    language, text = load_language(rules.language), request.text
    searchable = language.content_words(text) or language.is_about_speaker(text)
    vector = search.embed(text) if searchable else None
    with database.read() as db:
        known = people.everyone(db)
        # No fact is shorter than three tokens.
        profile = search.profile(db, request.company, limit=rules.budgets.level1 // 3)
        found = (
            [] if vector is None else search.find(db, request.text, vector, request.company, known)
        )
    return fill(request, rules, profile, found, known)


def fill(
    request: Recall,
    rules: Rules,
    profile: Sequence[Fact] = (),
    found: Sequence[Fact] = (),
    known: Sequence[Person] = (),
) -> Recalled:
    speaker = request.company.speaker.person
    second = level2(rules, speaker, request.at, found, {person.id: person for person in known})
    return Recalled(request.take, level1(rules, speaker, profile), second)
