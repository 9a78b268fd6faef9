"""Reads standard input without stopping the event loop."""

import asyncio
import sys
import threading
from concurrent.futures import Future


async def read_line(prompt: str) -> str | None:
    """The next line, or None at the end."""
    if sys.stdin.isatty():
        print(prompt, end="", file=sys.stderr, flush=True)
    line: Future[bytes] = Future()
    line.set_running_or_notify_cancel()
    # A daemon thread on the raw file, since Python's exit waits for a pool's threads and for the
    # lock of a buffered file, and this read may never return.
    threading.Thread(target=lambda: line.set_result(_read_raw()), daemon=True).start()
    return (await asyncio.wrap_future(line)).decode("utf-8-sig", "replace") or None


def _read_raw() -> bytes:
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as file:
        return file.readline()
