"""The HTTP side: the page, a health check, and the offer that starts a call."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Header, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from byname.errors import BynameError, first_line
from byname.runtime.agent import Agent
from byname.runtime.server import ice
from byname.runtime.server.gate import Gate
from byname.runtime.server.peer import Peer
from byname.runtime.server.rooms import Rooms

PAGE = Path(__file__).parent.parent / "web"
LARGEST_BODY = 65_536  # bytes; an offer is about five thousand
MOST_TRACKS = 4
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Offer(BaseModel):
    sdp: str
    room: Annotated[str, Field(pattern=r"^[\w -]{1,40}$")] = "home"
    client: Annotated[str, Field(pattern=r"^[\w-]{8,64}$")]  # the same after a reconnection
    cancels_echo: bool = True
    any_interface: bool = False  # for browsers that send no media to a loopback address


def create_app(agent: Agent, gate: Gate, *, record: bool = False) -> FastAPI:
    rooms = Rooms(agent, record=record)
    ice_servers = agent.settings.server.ice_servers

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await rooms.close()

    app = FastAPI(lifespan=lifespan, openapi_url=None)

    @app.middleware("http")
    async def guard(
        request: Request, proceed: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        headers = request.headers
        if refusal := gate.refusal(headers.get("host", ""), headers.get("origin")):
            return JSONResponse({"detail": refusal}, 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > LARGEST_BODY:
            return JSONResponse(
                {"detail": f"Send at most {LARGEST_BODY} bytes, with a length."}, 413
            )
        response = await proceed(request)
        response.headers.update(HEADERS)
        return response

    @app.exception_handler(BynameError)
    async def unavailable(_: Request, error: BynameError) -> Response:
        return JSONResponse({"detail": str(error)}, 503)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        return JSONResponse({"detail": f"{problem['loc'][-1]}: {problem['msg']}"}, 422)

    async def is_operator(
        host: Annotated[str, Header()], authorization: Annotated[str, Header()] = ""
    ) -> bool:
        token = authorization.removeprefix("Bearer ")
        if not gate.admits(host, token):
            raise HTTPException(401, "Open one of the links that `byname serve` printed.")
        return gate.is_operator(token)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ready"}

    @app.get("/api/hello")
    async def hello(operator: Annotated[bool, Depends(is_operator)]) -> dict[str, Any]:
        people = await asyncio.to_thread(agent.memory.people) if operator else []
        return {
            "agent": agent.settings.agent.name,
            "operator": operator,
            "people": [person.name for person in people],
            "knowsVoices": agent.voiceprints is not None,
            "knowsFaces": agent.models.faces is not None,
            "recording": record,
            "iceServers": [
                {"urls": s.url, "username": s.username, "credential": s.password}
                for s in ice_servers
            ],
        }

    @app.post("/api/offer")
    async def call(
        offer: Offer, request: Request, operator: Annotated[bool, Depends(is_operator)]
    ) -> dict[str, str]:
        if "\nm=audio" not in offer.sdp or offer.sdp.count("\nm=") > MOST_TRACKS:
            raise HTTPException(400, f"An offer needs audio, and at most {MOST_TRACKS} tracks.")
        connection = ice.new_connection(ice_servers)
        peer = Peer(offer.client, connection, operator=operator, cancel_echo=not offer.cancels_echo)
        address = None if offer.any_interface else request.scope["server"][0]
        try:
            sdp = await ice.answer(connection, offer.sdp, address, direct=not ice_servers)
            await rooms.admit(" ".join(offer.room.casefold().split()), peer)
        except Exception as error:  # aiortc meets a malformed offer with errors of every kind
            await connection.close()
            if isinstance(error, BynameError):
                raise
            raise HTTPException(400, f"The offer cannot be used: {first_line(error)}") from error
        return {"sdp": sdp}

    app.mount("/", StaticFiles(directory=PAGE, html=True))
    return app
