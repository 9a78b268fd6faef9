"""Who may reach the server, and who is its operator."""

import ipaddress
import secrets
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from byname.configs.settings import ServerSettings

SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class Gate:
    settings: ServerSettings
    operator_token: str
    guest_token: str

    @classmethod
    def of(cls, settings: ServerSettings, folder: Path) -> "Gate":
        """Tokens are kept in the data folder, so that an open page outlives a restart."""
        return cls(settings, _token(folder / "operator.token"), _token(folder / "guest.token"))

    def refusal(self, host: str, origin: str | None) -> str | None:
        """Why a request must be from another site's page, or by way of a rebound name."""
        name = _hostname(host)
        if not (
            is_loopback(name) or name in self.settings.names or (self.exposed and _is_address(name))
        ):
            return "This host name is not in the setting server.names."
        if origin is not None and origin.partition("://")[2].lower() != host.lower():
            return "Requests from other sites are refused."
        return None

    @property
    def exposed(self) -> bool:
        return not is_loopback(self.settings.host)

    def admits(self, host: str, token: str) -> bool:
        at_this_machine = not self.exposed and is_loopback(_hostname(host))
        return at_this_machine or self.is_operator(token) or _same(token, self.guest_token)

    def is_operator(self, token: str) -> bool:
        return _same(token, self.operator_token)


def is_loopback(name: str) -> bool:
    return name == "localhost" or (_is_address(name) and ipaddress.ip_address(name).is_loopback)


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _hostname(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _same(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(), token.encode())


def _token(path: Path) -> str:
    path.touch(0o600)
    if len(token := path.read_text().strip()) < SHORTEST_TOKEN:
        path.write_text(token := secrets.token_urlsafe(24))
    return token
