import asyncio
import os
import subprocess
import sys

import pytest
from hypothesis import settings

from benchmarks.material import DATA
from byname.configs.settings import load_settings
from byname.models.fetch import MissingModelError
from byname.models.loading import Loader, load_models
from tests.home import Home, scripted_memory

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    """No test touches the user's own memory."""
    monkeypatch.setenv("BYNAME_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
async def home(data_folder, caplog):
    before = asyncio.all_tasks()
    home = await Home(data_folder).start()
    yield home
    await home.stop()
    assert asyncio.all_tasks() - before <= {asyncio.current_task()}, "a task was left running"
    assert [record.message for record in caplog.get_records("call") if record.exc_info] == []


@pytest.fixture
def memory(data_folder):
    with scripted_memory(data_folder) as memory:
        yield memory


@pytest.fixture(scope="session")
def models():
    with load_models(load_settings()) as loaded:
        yield loaded


@pytest.fixture(scope="session")
def embedder():
    return Loader(load_settings()).embedder()


def unless_missing(load):
    try:
        return load(Loader(load_settings()))
    except MissingModelError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def voiceprints():
    return unless_missing(Loader.voiceprints)


@pytest.fixture(scope="session")
def faces():
    return unless_missing(Loader.faces)


@pytest.fixture(scope="session")
def sounds():
    return unless_missing(Loader.sounds)


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip(f"the public test data is not in {DATA}; set BYNAME_SHARED")


@pytest.fixture
def byname():
    """Runs the command as a user would."""

    def run(*arguments, typed=None, **environment):
        return subprocess.run(
            [sys.executable, "-m", "byname", *map(str, arguments)],
            input=typed,
            env=os.environ | {name: str(value) for name, value in environment.items()},
            capture_output=True,
            text=True,
            timeout=600,
        )

    return run
