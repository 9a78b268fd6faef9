"""Takes out of a model's stream what is not to be spoken: thoughts, tags, Markdown and emoji."""

import re
import unicodedata

_THOUGHT = re.compile(r"<(think|thinking|reasoning)>.*?(?:</\1>|\Z)", re.DOTALL)
_LINK = re.compile(r"\[([^\]\n]*)\]\([^)\n]*\)")
_TAG = re.compile(r"</?[A-Za-z|][^<>\n]{0,60}>|\[interrupted\]")
_LINE_MARK = re.compile(r"^[ \t]*(?:#+|[-+•>]|\d+[.)])[ \t]+", re.MULTILINE)
_EMPHASIS = re.compile(r"(?<=\d )(\*)(?= \d)|(?<=\d)(\*)(?=\d)|[*`~]")
# The end of the stream so far, where it may yet become one of the above.
_UNFINISHED = re.compile(
    r"(?:<(?:/?[A-Za-z|][^<>\n]{0,60}|/)?|\[[^\]\n]{0,80}(?:\](?:\([^)\n]*)?)?|\* ?"
    r"|^[ \t]*(?:#+|[-+•>]|\d+[.)]?))\Z",
    re.MULTILINE,
)


def spoken(text: str, *, complete: bool) -> str:
    """The speakable part of the stream so far. More of the stream only ever adds to it."""
    text = _THOUGHT.sub("", text)
    if not complete:
        text = _UNFINISHED.sub("", text)
    text = _LINE_MARK.sub("", _TAG.sub("", _LINK.sub(r"\1", text)))
    text = _EMPHASIS.sub(lambda found: "×" if found.lastindex else "", text).replace("_", " ")
    return "".join(filter(_is_speakable, text))


def _is_speakable(character: str) -> bool:
    pictorial = unicodedata.category(character) in ("So", "Sk", "Cf", "Cs", "Co", "Me")
    return character == "°" or not (pictorial or character == "\ufe0f")
