"""The one port that Byname listens on."""

import socket

import uvicorn
from fastapi import FastAPI

from byname.configs.settings import ServerSettings
from byname.errors import BynameError, first_line


class Listener:
    """Binds at once, so that a busy port is reported before any model loads."""

    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        host, port = settings.host, settings.port
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family)
        except (OSError, TypeError) as error:
            reason = first_line(error).partition(" (")[0]
            raise BynameError(
                f"Cannot listen on {host}:{port}: {reason}. Try another --port or --host."
            ) from error

    @property
    def url(self) -> str:
        host, port = self._socket.getsockname()[:2]
        if host in ("0.0.0.0", "::"):
            host = next(iter(self._settings.names), "localhost")
        scheme = "https" if self._settings.certificate else "http"
        return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}/"

    def server(self, app: FastAPI) -> uvicorn.Server:
        certificate, key = self._settings.certificate, self._settings.key
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            proxy_headers=False,
            ws="none",
            ssl_certfile=certificate,
            ssl_keyfile=key,
            timeout_graceful_shutdown=2,
        )
        try:
            config.load()
        except OSError as error:
            raise BynameError(
                f"Cannot use {certificate} and its key: {first_line(error)}"
            ) from error
        return uvicorn.Server(config)

    async def serve(self, server: uvicorn.Server) -> None:
        await server.serve([self._socket])

    def close(self) -> None:
        self._socket.close()
