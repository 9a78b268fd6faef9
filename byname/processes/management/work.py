"""Runs management's jobs. Any number of threads and processes may, on one store."""

from collections.abc import Callable, Iterable

from tqdm import tqdm

from byname.errors import BynameError
from byname.memchunks import jobs
from byname.memchunks.jobs import Job, Kind, StaleError
from byname.processes.management.digest import digest
from byname.processes.management.reconsolidate import reconsolidate
from byname.processes.store import Store


def _scrub(store: Store, job: Job, _: Callable[[], None]) -> None:
    store.database.scrub()
    with store.database.write() as db:
        jobs.finish(db, job)


WORK = {Kind.DIGEST: digest, Kind.RECONSOLIDATE: reconsolidate, Kind.SCRUB: _scrub}


def run(store: Store, job: Job, give_way: Callable[[], None] = lambda: None) -> None:
    """`give_way` is called between steps. It may wait, or raise `StaleError` to stop the job."""
    with store.database.write() as db:
        attempt = jobs.claim(db, job)
    if attempt is None:
        return
    try:
        WORK[job.kind](store, attempt, give_way)
    except BaseException as error:
        # An unforeseen error's message may hold people's words, which only their turn may keep.
        reason = str(error) if isinstance(error, BynameError) else type(error).__name__
        failed = isinstance(error, Exception) and not isinstance(error, StaleError)
        with store.database.write() as db:
            jobs.release(db, attempt, reason if failed else None)
        if not isinstance(error, StaleError):
            raise


def run_now(store: Store, kind: Kind, subjects: Iterable[str]) -> None:
    """These jobs, whoever holds them. One that fails does not keep the others from their turn."""
    failures = []
    for subject in tqdm(list(subjects), kind.title(), unit=" jobs", delay=2, disable=None):
        with store.database.read() as db:
            job = jobs.find(db, kind, subject)
        try:
            if job and job.state != "failed":
                run(store, job)
        except BynameError as error:
            failures.append(error)
        if len(failures) >= jobs.MOST_FAILURES:
            break
    if failures:
        raise BynameError(f"{failures[0]} The turns are kept: see `byname jobs`.") from failures[0]
