"""The settings. `profiles/edge.toml` holds every default, and a user's file overrides parts."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    StrictBool,
    ValidationError,
    model_validator,
)

from byname.errors import BynameError, first_line

PROFILES = Path(__file__).parent / "profiles"
DEFAULT_PROFILE = "edge"

AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Seconds = Annotated[float, Field(gt=0, le=3600)]
Tokens = Annotated[int, Field(ge=16, le=1_000_000)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ModelSettings(Section):
    """Each model is a name in the catalogue, or the path of a ready one."""

    recogniser: str
    dialog: str
    voice: str
    voiceprint: str
    end_of_turn: str
    embedder: str
    reader: str
    judge: str
    adapter: StrictBool | Path  # for `dialog`; true is the one that ships for it, if any does
    trigger: StrictBool | Path
    face: str | None = None  # or else SFace, unless BYNAME_MODELS has only another
    tone: Path | None = None  # a head in the shipped one's place
    diarizer: str | None = None  # a pyannote pipeline, for imports
    threads: Annotated[int, Field(ge=1, le=256)]
    gpu: bool
    cache_slots: Annotated[int, Field(ge=1, le=64)]
    offline: bool


class Endpoint(Section):
    """An OpenAI-compatible server that takes the embedded dialog model's place."""

    url: HttpUrl
    model: str
    key_variable: str | None = None
    extracts: bool = False  # the facts of each turn too, in the reader's place


class Timing(Section):
    after_question: Seconds
    after_statement: Seconds
    patience: Seconds
    longest_turn: Annotated[float, Field(ge=1, le=28)]  # Whisper hears 30 s at most
    dialog_gap: Seconds
    follow_up: Seconds = 8


class Budgets(Section):
    context: Tokens
    level1: Tokens
    level2: Tokens
    history: Tokens
    reply: Tokens

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        needed = self.level1 + self.level2 + self.history + self.reply + 256
        if self.context < needed:
            raise ValueError(f"context must be at least {needed}, to hold a persona and a turn")
        return self


class Rules(Section):
    """Every setting that a decision depends on. A session recording carries them."""

    name: Annotated[str, Field(min_length=1, max_length=40)]
    language: Annotated[Literal["en"], AnyCase]
    enrolment: Annotated[Literal["introduction", "automatic", "manual", "none"], AnyCase]
    timing: Timing
    budgets: Budgets
    persona: Annotated[str, Field(min_length=1, max_length=400)] | None = None
    wake_name: Annotated[str, Field(pattern=r"^[^\W\d_][\w '-]{1,39}$")] | None = None
    # Recordings that were made before these senses came do not name them.
    faces: bool = False
    tone: bool = False
    sounds: bool = False

    @property
    def biometrics(self) -> bool:
        return self.enrolment != "none"

    @property
    def enrols_from_talk(self) -> bool:
        return self.enrolment in ("introduction", "automatic")


class IceServer(Section):
    url: Annotated[str, Field(pattern=r"^(stun|turns?):[^\s/]+$")]
    username: str | None = None
    password: str | None = None


class ServerSettings(Section):
    host: str
    port: Annotated[int, Field(ge=0, le=65535)]
    names: tuple[Annotated[str, AnyCase], ...]
    ice_servers: tuple[IceServer, ...]
    certificate: Path | None = None
    key: Path | None = None

    @model_validator(mode="after")
    def _key_has_certificate(self) -> Self:
        if self.key and not self.certificate:
            raise ValueError("a key needs its certificate")
        return self


class Settings(Section):
    agent: Rules
    models: ModelSettings
    server: ServerSettings
    endpoint: Endpoint | None = None


def load_settings(config: str = DEFAULT_PROFILE) -> Settings:
    """Read a profile by its name, or a TOML file."""
    profiles = {path.stem: path for path in PROFILES.glob("*.toml")}
    path = profiles.get(config.lower(), Path(config).expanduser())
    if not path.is_file():
        names = ", ".join(sorted(profiles))
        raise BynameError(f"{config} is neither a TOML file nor a profile ({names}).")
    try:
        return Settings.model_validate(_overlay(_read(profiles[DEFAULT_PROFILE]), _read(path)))
    except (OSError, UnicodeError, RecursionError, tomllib.TOMLDecodeError) as error:
        raise BynameError(f"Cannot read {path} as UTF-8 TOML: {first_line(error)}") from error
    except ValidationError as error:
        raise BynameError(f"Bad setting in {path}: {first_line(error)}") from error


def data_folder() -> Path:
    """Where the memory lives."""
    return _folder("BYNAME_HOME") or platformdirs.user_data_path("byname")


def cache_folder() -> Path:
    """Where converted models live. It holds nothing about people."""
    return _folder("BYNAME_CACHE") or platformdirs.user_cache_path("byname")


def models_folder() -> Path | None:
    """The user's own models, which are preferred to the hub's."""
    return _folder("BYNAME_MODELS")


def _folder(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser() if value else None


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8-sig"))


def _overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = base | changes
    for key in base.keys() & changes.keys():
        if isinstance(base[key], dict) and isinstance(changes[key], dict):
            merged[key] = _overlay(base[key], changes[key])
    return merged
