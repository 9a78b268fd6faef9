"""Times as people write them."""

import warnings
from contextlib import suppress
from datetime import datetime

from dateutil import parser

from byname.errors import BynameError

_DEFAULTS = (datetime(2001, 1, 1), datetime(2002, 2, 2))  # noqa: DTZ001  (they fill no zone in)


def as_time(given: datetime | str | None) -> datetime:
    """A program's argument, where None is now."""
    try:
        return parse_time(given) if isinstance(given, str) else _zoned(given or datetime.now())  # noqa: DTZ005
    except ValueError as error:
        raise BynameError(f"{error}.") from error


def parse_time(text: str) -> datetime:
    """In the machine's zone, unless it names one. Raises ValueError rather than guess."""
    with suppress(ValueError):
        return _zoned(datetime.fromisoformat(text.strip()))
    year_first = text.strip()[:4].isdigit()
    try:
        with warnings.catch_warnings(action="error"):  # dateutil only warns of an unknown zone
            readings = {
                parser.parse(text, default=default, dayfirst=day_first and not year_first)
                for default, day_first in zip(_DEFAULTS, (False, True), strict=True)
            }
    except (ValueError, OverflowError, Warning):
        raise ValueError(f"{text!r} is not a time; write it as 2026-03-02T09:00") from None
    if len(readings) > 1:
        raise ValueError(f"{text!r} could be more than one day; write it as 2026-03-02T09:00")
    return _zoned(readings.pop())


def _zoned(time: datetime) -> datetime:
    if not 1900 < time.year < 3000:
        raise ValueError(f"the year {time.year} is out of range")
    return time if time.tzinfo else time.astimezone()
