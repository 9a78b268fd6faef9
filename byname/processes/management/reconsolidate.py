"""Goes over all that one person has told, when the dialog is over and nobody is waiting."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime

import sqlalchemy as sa

from byname.configs.language import Language, words
from byname.memchunks import facts, insights, jobs, schema
from byname.memchunks.facts import Unsettled
from byname.memchunks.records import Fact, Insight, narrowest
from byname.memchunks.versions import slot, value_terms
from byname.processes.store import Store

PARAPHRASE = 0.9  # the cosine from which two notes, one word apart, say the same
OF_A_KIND = 3  # facts with one predicate that a profile holds before all others
MOST_PATTERNS = 20
EVIDENCE = 50  # tellings that a pattern cites, the newest


def reconsolidate(store: Store, job: jobs.Job, give_way: Callable[[], None]) -> None:
    owner, language, table = job.subject, store.language, schema.facts
    with store.database.read() as db:
        told = facts.load(db, table.c.speaker_id == owner)
        slots = dict(
            db.execute(sa.select(table.c.id, table.c.slot).where(table.c.speaker_id == owner)).all()
        )
    merged = dict(_paraphrases(told, slots, store, give_way))
    unsettled = [*_conflicts(told, slots)]
    unsettled += [Unsettled(owner, f.subject, s, 0) for f in told if (s := merged.get(f.first))]
    patterns = _patterns(told, language)
    give_way()
    with store.database.write() as db:
        jobs.finish(db, job)
        facts.update(
            db, [{"which": f.id, "slot": merged[f.first]} for f in told if f.first in merged]
        )
        facts.settle(db, unsettled, language)
        ranked = facts.load(db, table.c.speaker_id == owner, table.c.rank > 0)
        facts.update(db, list(_ranks(ranked, told, language)))
        insights.drop_patterns(db, [owner])
        insights.add(db, patterns)


def _paraphrases(
    told: Sequence[Fact], slots: dict[int, str], store: Store, give_way: Callable[[], None]
) -> Iterator[tuple[int, str]]:
    """Each note that another says with one more word, and the other's slot."""
    language = store.language
    notes = {
        (fact.subject, value_terms(fact.text, language)): fact
        for fact in told
        if not fact.predicate and fact.first == fact.id and not fact.starts
    }
    for (subject, said), longer in notes.items():
        for shorter in filter(None, (notes.get((subject, said - {term})) for term in said)):
            extra = set(words(longer.text)) ^ set(words(shorter.text))
            matters = language.search.negations & extra or any(w[0].isdigit() for w in extra)
            if not matters and slots[shorter.id] != slots[longer.id]:
                give_way()
                one, other = store.embedder.embed([longer.text, shorter.text])
                if one @ other >= PARAPHRASE:
                    yield shorter.id, slots[longer.id]


def _conflicts(told: Sequence[Fact], slots: dict[int, str]) -> Iterator[Unsettled]:
    """ "My sister" and "Jo" may have proved to be one person since each was given a home."""
    subjects = defaultdict(set)
    for fact in told:
        if fact.subject and fact.until is None:
            subjects[slots[fact.id]].add((fact.owner, fact.subject))
    for which, some in subjects.items():
        if len(some) > 1:
            yield from (Unsettled(owner, subject, which, float("-inf")) for owner, subject in some)


def _ranks(
    ranked: Sequence[Fact], told: Sequence[Fact], language: Language
) -> Iterator[dict[str, int]]:
    """The profile: past plans leave it, what comes up again rises, and no one kind fills it."""
    episodes = Counter(first for first, _ in {(fact.first, fact.episode) for fact in told})
    kinds = Counter[str]()
    for fact in sorted(ranked, key=lambda f: (episodes[f.first], f.at), reverse=True):
        rank = facts.base_rank(fact, language) + min(max(episodes[fact.first] - 1, 0), 2)
        kinds[fact.predicate] += 1
        if kinds[fact.predicate] > OF_A_KIND and fact.predicate != "allergy":
            rank = min(rank, facts.NOTE_RANK)
        over = fact.predicate in ("plan", "when", "") and (fact.ends or float("inf")) < time.time()
        yield {"which": fact.id, "rank": 0 if over else rank}


def _patterns(told: Sequence[Fact], language: Language) -> list[Insight]:
    """What they have done on several days, and told of in several episodes."""
    events = defaultdict(list)
    for fact in told:
        if fact.predicate == "did" and fact.holds and not fact.subject:
            events[slot(fact, language)].append(fact)
    found = []
    for tellings in sorted(events.values(), key=len, reverse=True):
        cited = tellings[-EVIDENCE:]
        days = set(map(_day, cited))
        if len(days) > 1 and len({fact.episode for fact in cited}) > 1:
            text = language.wording.pattern.format(value=cited[-1].value, count=len(days))
            if len({day.weekday() for day in days}) == 1:
                text = language.wording.weekly.format(pattern=text, weekday=f"{max(days):%A}")
            audience = narrowest(*(fact.audience for fact in cited))
            sources = tuple(dict.fromkeys(fact.turn for fact in cited))
            found.append(Insight(cited[0].owner, None, text, audience, sources))
    return found[:MOST_PATTERNS]


def _day(fact: Fact) -> date:
    return (datetime.fromtimestamp(fact.starts, fact.at.tzinfo) if fact.starts else fact.at).date()
