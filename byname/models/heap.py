"""Keeps glibc from holding on to the models' scratch memory. Other C libraries are left alone."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

M_ARENA_MAX = -8  # from malloc.h


@contextmanager
def one_heap() -> Iterator[None]:
    """Load the models in here. Each thread would otherwise keep a heap as large as its peak."""
    libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
    if libc:
        libc.mallopt(M_ARENA_MAX, 1)
    yield
    if libc:
        libc.malloc_trim(0)
