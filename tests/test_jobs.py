"""The queue: fencing, atomic commits, failures and giving way."""

import json

import pytest

from byname.errors import BynameError
from byname.memchunks import insights
from byname.models.extractor import Extractor
from byname.processes.management import work
from byname.processes.management.housekeeping import Housekeeping
from byname.processes.scheduler import Priority
from tests.home import holding, rows, scripted_memory
from tests.scripted import marked

LEEDS = marked("I live in [Leeds](home).")
DERIVED = "SELECT text FROM facts UNION ALL SELECT text FROM insights"


def queued(memory):
    return next(job for job in memory.jobs() if job.kind == "digest")


def once(action):
    """Something that happens while a worker is between two steps."""
    waiting = [action]
    return lambda: waiting and waiting.pop()()


def test_a_worker_that_has_been_overtaken_commits_nothing(memory, data_folder):
    memory.add(LEEDS, "Ann", raw=True)
    job = queued(memory)
    with scripted_memory(data_folder) as another:
        work.run(memory.store, job, once(another.digest))
    work.run(memory.store, job)
    assert rows(memory, "SELECT id, text FROM facts") == [(1, LEEDS)]
    assert memory.jobs() == []


def test_a_running_job_cannot_bring_back_what_is_forgotten(memory, data_folder):
    memory.add("The marker is zanzibar.", "Ann", raw=True)
    memory.add(LEEDS, "Ann", raw=True)
    work.run(memory.store, queued(memory), once(lambda: memory.forget(about="zanzibar")))
    assert rows(memory, DERIVED) == []
    memory.digest()
    assert (rows(memory, DERIVED), holding(data_folder, "zanzibar")) == ([(LEEDS,)] * 2, [])


def test_an_episode_commits_whole_or_not_at_all(memory, monkeypatch):
    memory.add(LEEDS, "Ann", raw=True)
    with monkeypatch.context() as patch:
        patch.setattr(insights, "summarise", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            memory.digest()
    assert (rows(memory, DERIVED), rows(memory, "SELECT audience FROM turns")) == ([], [(None,)])
    assert queued(memory).error == "ZeroDivisionError"
    memory.digest()
    assert rows(memory, DERIVED) == [(LEEDS,)] * 2


def test_no_model_runs_inside_a_transaction(memory, tmp_path):
    pool, during = memory.store.database._engine.pool, []

    def watched(model):
        return lambda given: during.append(pool.checkedout()) or model(given)

    memory.store.reader.read = watched(memory.store.reader.read)
    memory.store.embedder.embed = watched(memory.store.embedder.embed)
    for text in (LEEDS, "The old oak gate squeaks.", "The old oak gate still squeaks."):
        memory.add(text, "Ann")
    memory.digest()
    memory.recall("Where do I live?", asker="Ann")
    assert set(during) == {0}


def answer(**changes):
    return json.dumps(
        {"spans": [{"text": "Leeds", "label": "home", "head": None, "holds": True} | changes]}
    )


@pytest.mark.parametrize("answers", [[f"```json\n{answer()}\n```"], [answer()[:20], answer()]])
def test_an_endpoints_answer_may_be_fenced_or_right_the_second_time(memory, answers):
    memory.store.extractor = Extractor(lambda *_: answers.pop(0))
    memory.add("Home is Leeds.", "Ann")
    assert rows(memory, "SELECT predicate, value FROM facts") == [("home", "Leeds")]


@pytest.mark.parametrize(
    "bad",
    ["", answer()[:20], answer(head=7), answer(head=0), answer(text="York"), answer(label="lair")],
    ids=["empty", "cut off", "wrong id", "circular", "not said", "no such label"],
)
def test_bad_answers_are_tried_a_few_times_and_then_the_failure_shows(memory, bad):
    asked = []
    memory.store.extractor = Extractor(lambda *prompt: asked.append(prompt) or bad)
    memory.add("Home is Leeds.", "Ann", raw=True)
    for _ in range(3):
        with pytest.raises(BynameError, match="cannot be used"):
            memory.digest()
    memory.digest()
    assert (len(asked), queued(memory).state, rows(memory, DERIVED)) == (6, "failed", [])
    assert memory.recall("Leeds", asker="Ann").hits[0].text == "Home is Leeds."
    memory.store.extractor = Extractor(lambda *_: answer())
    assert memory.retry() == 1
    memory.digest()
    assert rows(memory, "SELECT value FROM facts") == [("Leeds",)]


async def test_a_backlog_waits_while_anyone_talks_and_is_then_worked_through(home, monkeypatch):
    home.memory.add(LEEDS, "Ann", raw=True)
    scheduler = home.agent.scheduler
    keeping = Housekeeping(home.memory.store, scheduler, home.agent.purge)
    async with scheduler.cores(Priority.REPLY):
        assert not await keeping.step()
    scheduler.note_talk()
    monkeypatch.setattr("byname.processes.scheduler.QUIET", 1e9)
    assert not await keeping.step()
    monkeypatch.setattr("byname.processes.scheduler.QUIET", 0)
    assert await keeping.step()
    assert home.rows("SELECT text FROM facts") == [(LEEDS,)]
    assert not await keeping.step(), "reconsolidation waits for the dialog to end"
