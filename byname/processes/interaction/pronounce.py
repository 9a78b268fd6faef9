"""Spells out what the voice would misread: money, times, units and signs. It reads digits well."""

import re

from byname.configs.language import Language
from byname.configs.phrasebook import Numbers

_NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"


def pronounce(text: str, language: Language) -> str:
    numbers = language.numbers
    currencies = "|".join(map(re.escape, numbers.currencies))
    units = "|".join(map(re.escape, sorted(numbers.units, key=len, reverse=True)))
    scales = "|".join(numbers.scales)
    text = re.sub(rf"(?<![\w)])[-−](?=(?:{currencies})?\d)", f"{numbers.minus} ", text)
    text = re.sub(
        rf"({currencies})({_NUMBER})((?: (?:{scales})\b)?)", lambda m: _money(m, numbers), text
    )
    text = re.sub(
        r"(?i)\b(\d\d?):(\d\d)\b(?!:)(?=( ?[ap]\.?m\b)?)", lambda m: _time(m, numbers), text
    )
    return re.sub(
        rf"({_NUMBER}) ?({units})(?![\w/])",
        lambda m: f"{m[1]} {numbers.units[m[2]][m[1] != '1']}",
        text,
    )


def _money(found: re.Match[str], numbers: Numbers) -> str:
    sign, amount, scale = found.groups()
    one, many, small = numbers.currencies[sign]
    whole, _, cents = amount.partition(".")
    if scale or len(cents) not in (0, 2):
        return f"{amount}{scale} {many}"
    said = f"{whole} {one if whole == '1' else many}"
    return (
        numbers.and_cents.format(whole=said, cents=f"{int(cents)} {small}")
        if cents.strip("0")
        else said
    )


def _time(found: re.Match[str], numbers: Numbers) -> str:
    hour, minute = int(found[1]), int(found[2])
    if minute == 0:
        return str(hour) if found[3] else numbers.hour.format(hour=hour)
    return (
        numbers.early_minutes.format(hour=hour, minute=minute)
        if minute < 10
        else f"{hour} {minute}"
    )
