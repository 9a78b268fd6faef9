"""The one error that users see."""

from pydantic import ValidationError


class BynameError(Exception):
    """Says in one line what went wrong and what to do about it."""


def first_line(error: BaseException) -> str:
    """What a library's error has to say, short enough to quote."""
    if isinstance(error, ValidationError):
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        reason = problem["msg"].removeprefix("Value error, ")
        return f"{place}: {reason}" if place else reason
    said = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return said.splitlines()[0][:200]
