"""Finds a model's files: in the user's folder, in the cache and, only then, on the hub."""

import hashlib
import logging
import os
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
from byname.models import adapter
from byname.models.catalogue import CATALOGUE, Conversion, Entry
from byname.models.convert_decoder import convert_decoder

log = logging.getLogger(__name__)

READY_MADE = {  # what follows a path in the settings, for each file that the adapter loads
    "recogniser": [""],
    "dialog": [""],
    "voice": ["", ".json"],
    "embedder": ["/model.onnx", "/tokenizer.json"],
    "reader": [""],
    "judge": [""],
    "face": [""],
}

_RUNNER = """
import pickle, sys
try:
    pickle.load(sys.stdin.buffer)()
except Exception as error:
    print(error)
    sys.exit(1)
"""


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


def adapted(base: Path, lora: Path) -> Path:
    """The dialog model with the adapter in it."""
    target = cache_folder() / f"{adapter.product_name(base, lora)}.gguf"
    return _made(target, lora.name, partial(adapter.merge, base, lora))


def as_graph(base: Path, lora: Path | None) -> Path:
    """The same, for ONNX Runtime."""
    target = cache_folder() / adapter.product_name(base, lora)
    return _made(target, base.name, partial(convert_decoder, base, lora))


def published_files(entry: Entry, *, offline: bool) -> dict[str, Path]:
    return {file: _file(entry, file, offline) for file in entry.files}


def first_own(role: str) -> str:
    """The role's first model that is in the user's folder, or else its first."""
    known = CATALOGUE[role]
    return next((name for name in known if _own(known[name].files[0])), next(iter(known)))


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
    # Names such as config.json are common to many models, so a folder of its own comes first.
    name = Path(file).name
    if own := _own(f"{Path(entry.repo).name}/{name}") or (name != "model.onnx" and _own(name)):
        return own
    if not entry.repo:
        raise MissingModelError(f"{name} is not in the folder that BYNAME_MODELS names.")
    try:
        return (_from_address if entry.sha256 else _from_hub)(entry, file, offline)
    except Exception as error:  # each client raises its transport's errors as well as its own
        source = entry.repo if entry.sha256 else f"huggingface.co/{entry.repo}"
        place = f"{Path(entry.repo).name}/{name}" if name == "model.onnx" else "it"
        raise MissingModelError(
            f"{name} of {source} is not here and was not downloaded. Put {place} in the folder "
            "that BYNAME_MODELS names, or run `byname doctor` when online."
        ) from error


def _from_hub(entry: Entry, file: str, offline: bool) -> Path:
    import huggingface_hub as hub

    if isinstance(cached := hub.try_to_load_from_cache(entry.repo, file), str):
        return Path(cached)
    if not offline:  # the download would retry for half a minute before it gave up
        hub.get_hf_file_metadata(hub.hf_hub_url(entry.repo, file), timeout=60)
        log.info("Fetching %s of %s.", Path(file).name, entry.repo)
    return Path(hub.hf_hub_download(entry.repo, file, local_files_only=offline))


def _from_address(entry: Entry, file: str, offline: bool) -> Path:
    import httpx2

    target = cache_folder() / file
    if not (target.exists() or offline):
        content = httpx2.get(f"{entry.repo}/{file}", timeout=10).raise_for_status().content
        if hashlib.sha256(content).hexdigest() != entry.sha256:
            raise ValueError("it is not the file that the catalogue names")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_suffix(f".{os.getpid()}")
        draft.write_bytes(content)
        draft.replace(target)
    return target.resolve(strict=True)


def _converted(entry: Entry, conversion: Conversion, offline: bool) -> Path:
    target = _own(conversion.product) or cache_folder() / conversion.product
    if target.exists():
        return target
    return _made(
        target, entry.repo, partial(conversion.run, published_files(entry, offline=offline))
    )


def _made(target: Path, source: str, make: Callable[[Path], None]) -> Path:
    if target.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"), tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        if not target.exists():
            log.info("Making %s from %s, once.", target.name, source)
            draft = Path(scratch) / target.name
            if fault := _run_apart(partial(make, draft)):
                raise BynameError(f"Could not make {target} from {source}: {fault}")
            draft.rename(target)
    return target


def _run_apart(job: Callable[[], None]) -> str | None:
    """Run in a process of its own, which gives its gigabyte back. Returns what went wrong."""
    command = [sys.executable, "-c", _RUNNER]
    done = subprocess.run(command, input=pickle.dumps(job), stdout=subprocess.PIPE)
    fault = done.stdout.decode(errors="replace").partition("\n")[0] or "it was stopped."
    return fault if done.returncode else None
