"""Byname: a real-time voice agent that knows who is talking and remembers them."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# The engines read these once, when they load, so they are set before anything imports one.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# A pool that spins while it waits steals the core that the next model needs, but one that never
# spins halves llama.cpp's decoding speed. A thousand spins bridge the gap between two layers.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("GOMP_SPINCOUNT", "1000")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

if TYPE_CHECKING:
    from byname.errors import BynameError
    from byname.memory import AsyncMemory, Memory

__all__ = ["AsyncMemory", "BynameError", "Memory"]


def __getattr__(name: str) -> object:
    """The store's imports take a while, which whoever imports a single module should not pay."""
    if name not in __all__:
        raise AttributeError(f"module 'byname' has no attribute {name!r}")
    return getattr(import_module("byname.memory"), name)
