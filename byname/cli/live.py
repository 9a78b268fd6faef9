"""`serve`, `talk` and `chat`."""

import asyncio
import logging
from contextlib import closing, suppress
from typing import Annotated

from typer import Exit, Option

from byname.cli.keyboard import read_line
from byname.cli.options import AsJson, AsName, Config, Record
from byname.cli.printer import Printer
from byname.configs.settings import DEFAULT_PROFILE, Settings, load_settings
from byname.errors import BynameError
from byname.processes.messages import Notice
from byname.runtime.agent import open_agent
from byname.runtime.camera import Camera
from byname.runtime.clock import RealClock
from byname.runtime.device import SOURCE, Device
from byname.runtime.recording import new_recording
from byname.runtime.session import Session
from byname.runtime.stage import Stage

log = logging.getLogger(__name__)


def serve(
    port: Annotated[int | None, Option(min=0, max=65535, help="8765 unless set.")] = None,
    host: Annotated[str | None, Option(help="Any address but loopback needs a token.")] = None,
    record: Record = False,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Run the agent and its page."""
    settings = load_settings(config)
    given = {key: value for key, value in {"host": host, "port": port}.items() if value is not None}
    settings = settings.model_copy(update={"server": settings.server.model_copy(update=given)})
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(settings, record))


async def _serve(settings: Settings, record: bool) -> None:
    # The web stack takes half a second to import, which no other command should pay.
    from byname.runtime.server.app import create_app
    from byname.runtime.server.gate import Gate
    from byname.runtime.server.listener import Listener

    with closing(Listener(settings.server)) as listener:
        async with open_agent(settings, sees=True) as agent:
            gate = Gate.of(settings.server, agent.memory.folder)
            server = listener.server(create_app(agent, gate, record=record))
            guest = f"#token={gate.guest_token}" if gate.exposed or settings.server.names else ""
            print(f"Byname is ready at {listener.url}{guest}")
            print(f"The operator's link is {listener.url}#token={gate.operator_token}", flush=True)
            await listener.serve(server)


def talk(
    name: AsName = None,
    microphone: Annotated[str | None, Option(help="A device's number or part of its name.")] = None,
    speaker: Annotated[str | None, Option(help="As --microphone.")] = None,
    camera: Annotated[str | None, Option(help="Also see, by a camera's number or path.")] = None,
    cancel_echo: Annotated[bool, Option(help="Turn off for a headset.")] = True,
    record: Record = False,
    as_json: AsJson = False,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Talk through the local microphone and speaker."""
    settings = load_settings(config)
    if camera and not (settings.agent.faces and settings.agent.biometrics):
        raise BynameError("The settings turn faces off, so --camera would have no use.")

    async def run() -> None:
        device = Device(microphone, speaker, cancel_echo=cancel_echo)
        eye = Camera(camera) if camera else None
        async with open_agent(settings, sees=eye is not None) as agent:
            person = agent.memory.vouch(name) if name else None
            path = new_recording(agent.memory.folder) if record else None
            printer = Printer(settings.agent.name, as_json=as_json)
            async with Session(agent, RealClock(), printer, record=path) as session:
                session.join(SOURCE)
                session.vouch(SOURCE, person)
                log.info(
                    "Listening%s. Ctrl-C ends it.", f", and recording to {path}" if path else ""
                )
                await asyncio.gather(device.run(session), *([eye.run(session)] if eye else []))

    with suppress(KeyboardInterrupt):
        asyncio.run(run())


def chat(name: AsName = None, as_json: AsJson = False, config: Config = DEFAULT_PROFILE) -> None:
    """Type to the agent, one turn a line."""
    settings = load_settings(config)
    printer = Printer(settings.agent.name, as_json=as_json, turns=False)

    async def run() -> None:
        async with open_agent(settings, hears=False, speaks=False) as agent:
            person = agent.memory.vouch(name) if name else None
            async with Session(agent, RealClock(), printer) as session:
                session.join("keyboard")
                session.vouch("keyboard", person)
                await session.settled()
                await Stage(session).finish()  # it speaks first, if it has a reminder
                while (line := await _next_line(Stage(session))) is not None:
                    try:
                        if line.strip():
                            session.type("keyboard", line)
                    except BynameError as error:
                        printer(Notice(str(error)))
                    await Stage(session).finish()

    with suppress(KeyboardInterrupt):
        asyncio.run(run())
    raise Exit(int(printer.troubled))


async def _next_line(stage: Stage) -> str | None:
    """Time goes on meanwhile, so that a reminder is said when it falls due."""
    line = asyncio.create_task(read_line("> "))
    while not (await asyncio.wait([line], timeout=1))[0]:
        await stage.beat()
        await stage.session.settled()
        await stage.finish()
    return line.result()
