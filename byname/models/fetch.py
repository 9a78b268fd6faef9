"""Finds a model's files: in the user's folder, in the cache and, only then, on the hub."""

import logging
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from filelock import FileLock

from byname.configs.settings import cache_folder, models_folder
from byname.errors import BynameError
from byname.models.catalogue import CATALOGUE, Conversion, Entry

log = logging.getLogger(__name__)

READY_MADE = {  # what follows a path in the settings, for each file that the adapter loads
    "recogniser": [""],
    "dialog": [""],
    "voice": ["", ".json"],
    "embedder": ["/model.onnx", "/tokenizer.json"],
    "reader": [""],
}


class MissingModelError(BynameError):
    """The model is known, but neither the machine nor the hub has it for us."""


def fetch(role: str, name: str, *, offline: bool) -> list[Path]:
    """The paths that the role's adapter loads, in the catalogue's order."""
    if (entry := CATALOGUE[role].get(name)) is None:
        return _ready_made(role, name)
    if entry.conversion is None:
        return list(published_files(entry, offline=offline).values())
    return [_converted(entry, entry.conversion, offline)]


def fetch_sense(role: str, name: str, *, offline: bool) -> list[Path]:
    """As `fetch`, for a model that we can do without: the hub is asked once, not at each start."""
    refused = _refusals() / role
    try:
        return fetch(role, name, offline=offline or refused.exists())
    except MissingModelError:
        if not offline:
            refused.parent.mkdir(parents=True, exist_ok=True)
            refused.touch()
        raise


def published_files(entry: Entry, *, offline: bool) -> dict[str, Path]:
    return {file: _file(entry, file, offline) for file in entry.files}


def forget_refusals() -> None:
    shutil.rmtree(_refusals(), ignore_errors=True)


def _refusals() -> Path:
    return cache_folder() / "refused"


def _ready_made(role: str, name: str) -> list[Path]:
    paths = [_own(name + end) or Path(name + end).expanduser() for end in READY_MADE.get(role, [])]
    if paths and all(path.exists() for path in paths):
        return paths
    choices = ", ".join(CATALOGUE[role]) + (", or the path of a ready model" if paths else "")
    raise BynameError(f"Bad setting models.{role}: there is no {name}. Use {choices}.")


def _own(name: str) -> Path | None:
    folder = models_folder()
    return folder / name if folder and (folder / name).exists() else None


def _file(entry: Entry, file: str, offline: bool) -> Path:
    import huggingface_hub as hub

    # Names such as config.json are common to many models, so a folder of its own comes first.
    name = Path(file).name
    if own := _own(f"{Path(entry.repo).name}/{name}") or _own(name):
        return own
    if isinstance(cached := hub.try_to_load_from_cache(entry.repo, file), str):
        return Path(cached)
    try:
        if not offline:  # the download would retry for half a minute before it gave up
            hub.get_hf_file_metadata(hub.hf_hub_url(entry.repo, file), timeout=60)
            log.info("Fetching %s of %s.", name, entry.repo)
        return Path(hub.hf_hub_download(entry.repo, file, local_files_only=offline))
    except Exception as error:  # the hub's client raises its transport's errors as well as its own
        raise MissingModelError(
            f"{name} of huggingface.co/{entry.repo} is not here and was not downloaded. "
            "Put it in the folder that BYNAME_MODELS names, or run `byname doctor` when online."
        ) from error


def _converted(entry: Entry, conversion: Conversion, offline: bool) -> Path:
    target = _own(conversion.product) or cache_folder() / conversion.product
    if target.exists():
        return target
    files = published_files(entry, offline=offline)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"), tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        if not target.exists():
            log.info("Making %s from %s, once.", target.name, entry.repo)
            draft = Path(scratch) / target.name
            if not _run_apart(partial(conversion.run, files, draft)):
                raise BynameError(f"Could not convert {entry.repo} into {target.parent}.")
            draft.rename(target)
    return target


def _run_apart(job: Callable[[], None]) -> bool:
    """Run in a process of its own, which gives its gigabyte back when it ends."""
    runner = "import pickle, sys; pickle.load(sys.stdin.buffer)()"
    return subprocess.run([sys.executable, "-c", runner], input=pickle.dumps(job)).returncode == 0
