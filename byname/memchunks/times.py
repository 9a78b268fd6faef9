"""Finds "tomorrow at five" or "last May" in a sentence, and says when that is.

The patterns are in the language's file. A day is named by `year`, `month` and `day`; by `weekday`;
as `relative` to today; as a `shift` of a calendar `unit`; or as a number of units `ahead`, `ago` or
`within` the past. `week` shifts a weekday's week, and `more` units are added to any of them. A
clock has an `hour`, a `minute` past it or `short` of it, and a `meridiem`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import cache
from typing import Any

from dateutil.relativedelta import relativedelta

from byname.configs.language import Language

DAY, HOUR, MINUTE = timedelta(days=1), timedelta(hours=1), timedelta(minutes=1)
UNITS: dict[str, Any] = {"second": MINUTE / 60, "minute": MINUTE, "hour": HOUR, "day": DAY}
UNITS |= {"week": 7 * DAY, "fortnight": 14 * DAY}
UNITS |= {"month": relativedelta(months=1), "year": relativedelta(years=1)}
WAKING = 7  # an earlier hour, with no "am", is in the afternoon
SMALL_HOURS = 5  # an earlier one, at night, is after midnight
EVER = timedelta(days=36_500)

Stretch = tuple[datetime, datetime]  # on the speaker's own clock, without a zone


@dataclass(frozen=True)
class When:
    start: datetime
    end: datetime
    words: tuple[int, int] | None = None  # where the sentence names the day
    floats: bool = False  # the words would mean another day if said on another day
    recurs: bool = False  # a bare weekday, which may mean every one
    counted: bool = False  # "in an hour", where the words give the time of day too


def find_time(text: str, at: datetime, language: Language, *, future: bool) -> When | None:
    """`future` settles which Friday or which May is meant. An impossible date is no date."""
    try:
        return _calendar(language).find(text.lower().replace("’", "'"), at, future)
    except (ValueError, OverflowError, OSError):
        return None


def is_dated(text: str, language: Language) -> bool:
    return _calendar(language).day(text.lower()) is not None


def hints_at_time(text: str, language: Language) -> bool:
    return bool(_calendar(language).hint.search(text.lower()))


def without_times(text: str, language: Language) -> str:
    calendar = _calendar(language)
    for found in (calendar.day(text.lower()), calendar.clock(text.lower())):
        if found:
            text = text[: found.start()] + " " * len(found[0]) + text[found.end() :]
    return text


def _choice(options: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(options, key=len, reverse=True))})"


def _numbered(groups: Iterable[str]) -> dict[str, int]:
    return {word: n for n, group in enumerate(groups, 1) for word in group.split()}


@cache
def _calendar(language: Language) -> "_Calendar":
    return _Calendar(language)


class _Calendar:
    def __init__(self, language: Language) -> None:
        self._words = table = language.calendar
        self._months = _numbered(table.months)
        self._numbers = _numbered(table.numbers) | table.tens
        spelt = _choice(self._numbers)
        ordinals = _choice(group.split()[1] for group in table.numbers[1:])
        parts = {
            "number": rf"(?:\d{{1,3}}|{spelt}(?:[ -](?!an?\b|second){spelt})?)",
            "ordinal": rf"(?:\d\d?(?:st|nd|rd|th)?|(?:twenty.|thirty.)?(?:first|{ordinals}))",
            "hour": rf"(?:\d\d?|{_choice(group.split()[0] for group in table.numbers[:12])})",
            "month": _choice(self._months),
            "weekday": _choice(table.weekdays),
            "relative": _choice(table.relative),
            "shift": _choice(table.shifts),
            "unit": _choice(UNITS),
            "named": _choice(table.hours),
        }

        def compiled(pattern: str) -> re.Pattern[str]:
            whole = re.sub(r"(?<!P)<(\w+)>", lambda name: parts[name[1]], pattern)
            return re.compile(rf"\b(?:{whole})\b")

        self._days, self._clocks = [*map(compiled, table.days)], [*map(compiled, table.clocks)]
        self._part = compiled(_choice(table.parts))
        self._opener = re.compile(rf"\b({_choice(table.opens)}) ?$")
        # Every pattern needs one of these, and most sentences have none.
        marks = (self._months, table.weekdays, table.relative, UNITS, table.parts, table.hours)
        self.hint = re.compile(rf"\d|\b{_choice(word for some in marks for word in some)}s?\b")

    def day(self, text: str) -> re.Match[str] | None:
        return _first(self._days, text) if self.hint.search(text) else None

    def clock(self, text: str) -> re.Match[str] | None:
        return _first(self._clocks, text)

    def find(self, text: str, at: datetime, future: bool) -> When | None:
        now, day = at.replace(tzinfo=None), self.day(text)
        rest = text.replace(day[0], " ") if day else text
        clock, part = self.clock(rest), self._part.search(text)
        hours = self._words.parts[part[0]] if part else None
        if day is None:
            if clock is None and not (hours and future):
                return None
            start, end = self._nearest(clock, hours, now, future)
            return When(_zoned(start, at), _zoned(end, at))
        named = {name: value for name, value in day.groupdict().items() if value}
        start, end = self._stretch(named, now, future)
        counted = end - start == MINUTE
        if "more" in named:
            more = UNITS[named["more_unit"]] * self._number(named["more"])
            start, end = start + more, end + more
        if end - start == DAY and (clock or hours):
            choices = self._on(start, clock, hours)
            start, end = next((one for one in choices if not future or one[1] > now), choices[0])
        if opener := self._opener.search(text[: day.start()]):
            start, end = {
                "since": (start, start + EVER),
                "after": (end, end + EVER),
                "before": (start - EVER, start),
            }[self._words.opens[opener[1]]]
        floats = not {"year", "month"} & named.keys()
        recurs = named.keys() == {"weekday"}
        return When(_zoned(start, at), _zoned(end, at), day.span(), floats, recurs, counted)

    def _stretch(self, named: dict[str, str], now: datetime, future: bool) -> Stretch:
        today = now.replace(hour=0, minute=0, second=0, microsecond=0)
        shift = self._words.shifts.get(named.get("shift", ""))
        if "relative" in named:
            return _lasting(today + self._words.relative[named["relative"]] * DAY, DAY)
        if "weekday" in named:
            ahead = self._words.weekdays.index(named["weekday"]) - today.weekday()
            if "week" in named:
                return _lasting(today + (ahead + 7 * self._words.shifts[named["week"]]) * DAY, DAY)
            onwards = future if not shift else shift > 0
            days = ahead % 7 if onwards else -(-ahead % 7)
            return _lasting(today + (days or 7 * (shift or 0)) * DAY, DAY)
        if "unit" not in named:
            return self._date(named, today, future if not shift else shift > 0)
        if count := named.get("ahead") or named.get("ago") or named.get("within"):
            unit = UNITS[named["unit"]]
            length = unit * self._number(count) / (2 if "half" in named else 1)
            length += unit / 2 * ("and_half" in named)
            if "within" in named:
                return now - length, now
            then = now + length if "ahead" in named else now - length
            if now + unit < now + DAY:
                return _lasting(then, MINUTE)
            vague = "ago" in named and named["unit"] != "day"
            return _period(named["unit"] if vague else "day", then, 0)
        past_weekend = shift is None and not future and today.weekday() < 5
        return _period(named["unit"], today, -1 if past_weekend else shift or 0)

    def _date(self, named: dict[str, str], today: datetime, future: bool) -> Stretch:
        month, day = named.get("month"), self._number(named.get("day", "1"))
        length = DAY if "day" in named else UNITS["month" if month else "year"]
        number = self._months.get(month) or int(month) if month else 1
        if "year" in named:
            return _lasting(today.replace(int(named["year"]), number, day), length)
        step, base = (UNITS["year"], today.replace(month=number, day=1))
        if not month:
            step, base = UNITS["month"], today.replace(day=1)
        tries = (base + step * (n if future else -n) + (day - 1) * DAY for n in range(9))
        for start in tries:
            if start.day == day and (start + length > today if future else start <= today):
                return _lasting(start, length)
        raise ValueError("no such day")

    def _nearest(
        self,
        clock: re.Match[str] | None,
        hours: tuple[int, int] | None,
        now: datetime,
        future: bool,
    ) -> Stretch:
        today = _period("day", now, 0)[0]
        days = (today, today + (DAY if future else -DAY))
        choices = [one for day in days for one in self._on(day, clock, hours)]
        return next(one for one in choices if (one[1] > now if future else one[0] <= now))

    def _on(
        self, day: datetime, clock: re.Match[str] | None, hours: tuple[int, int] | None
    ) -> list[Stretch]:
        """The times of that day which the words could mean, earliest first."""
        if clock is None:
            assert hours is not None
            return [(day + hours[0] * HOUR, day + hours[1] * HOUR)]
        said = {name: value for name, value in clock.groupdict().items() if value}
        hour = self._words.hours.get(said.get("named", "")) or self._number(said["hour"])
        minute = self._number(said.get("minute", "0")) - self._number(said.get("short", "0"))
        if hour > 24 or minute > 59:
            raise ValueError("no such time")
        if hour > 12 or "named" in said or said["hour"].startswith("0"):
            meant = [hour]
        elif "meridiem" in said or hours:
            late = said["meridiem"] == "p" if "meridiem" in said else hours and hours[0] >= 12
            small_hours = hours and hours[1] == 24 and hour % 12 < SMALL_HOURS
            after_midnight = small_hours and said.get("meridiem") != "p"
            meant = [hour % 12 + (24 if after_midnight else 12 if late else 0)]
        else:
            meant = [one for one in (hour % 12, hour % 12 + 12) if one >= WAKING]
        return [_lasting(day + one * HOUR + minute * MINUTE, MINUTE) for one in meant]

    def _number(self, said: str) -> int:
        if digits := re.match(r"\d+", said):
            return int(digits[0])
        return sum(self._numbers.get(word, 0) for word in re.split("[ -]", said))


def _first(patterns: list[re.Pattern[str]], text: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.search(text) for pattern in patterns)), None)


def _lasting(start: datetime, length: Any) -> Stretch:
    return start, start + length


def _period(unit: str, within: datetime, shift: int) -> Stretch:
    """The calendar's day, week, weekend, month or year around that time, or one beside it."""
    day = within.replace(hour=0, minute=0, second=0, microsecond=0)
    monday = day - day.weekday() * DAY
    if unit == "weekend":
        return _lasting(monday + (5 + 7 * shift) * DAY, 2 * DAY)
    starts = {"day": day, "month": day.replace(day=1), "year": day.replace(month=1, day=1)}
    return _lasting(starts.get(unit, monday) + UNITS[unit] * shift, UNITS[unit])


def _zoned(time: datetime, at: datetime) -> datetime:
    """A bare offset that is the machine's own follows the machine through daylight saving."""
    local = isinstance(at.tzinfo, timezone) and at.utcoffset() == at.astimezone().utcoffset()
    return time.astimezone() if local else time.replace(tzinfo=at.tzinfo)
