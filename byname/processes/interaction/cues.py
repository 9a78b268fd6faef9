"""What a turn's words say about the floor."""

from difflib import SequenceMatcher

from byname.configs.language import Language, words
from byname.configs.settings import Timing

UNJUDGED = 0.25  # the doubt that a statement has ended, where no model judges its sound
ECHO_SHARE = 0.7  # of the heard words that must be the agent's own, in its order


def silence_needed(text: str, finished: float | None, timing: Timing, language: Language) -> float:
    """How long a pause must last to end this turn. `finished` is the judgement of its sound."""
    if language.stops_short(text) or text.endswith((",", "-", "—", "...", "…")):
        return timing.patience
    if is_whole_question(text):
        return timing.after_question
    doubt = UNJUDGED if finished is None else 1 - finished
    return timing.after_statement + doubt * (timing.patience - timing.after_statement)


def is_whole_question(text: str) -> bool:
    """A recogniser also puts a question mark after the "What" that a question begins with."""
    return text.endswith("?") and len(words(text)) >= 3


def is_backchannel(text: str, language: Language) -> bool:
    return language.backchannels.issuperset(words(text))


def is_echo(text: str, own_words: str) -> bool:
    heard = words(text)
    blocks = SequenceMatcher(None, heard, words(own_words), autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) >= ECHO_SHARE * len(heard)
