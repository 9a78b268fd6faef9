"""What a turn's words say about the floor."""

from difflib import SequenceMatcher

from byname.configs.language import Language, words
from byname.configs.settings import Timing

ECHO_SHARE = 0.7  # of the heard words that must be the agent's own, in its order


def silence_needed(text: str, finished: float | None, timing: Timing, language: Language) -> float:
    """How long a pause must last to end this turn. `finished` is the judgement of its sound."""
    last = words(text)[-1]
    if last in language.dangling or text.endswith((",", "-", "—", "...", "…")):
        return timing.patience
    if text.endswith(("?", "？")):
        return timing.after_question
    if finished is None:
        return min(1.5 * timing.after_statement, timing.patience)
    return timing.after_statement if finished >= 0.5 else timing.patience


def is_backchannel(text: str, language: Language) -> bool:
    return language.backchannels.issuperset(words(text))


def is_echo(text: str, own_words: str) -> bool:
    heard = words(text)
    blocks = SequenceMatcher(None, heard, words(own_words), autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) >= ECHO_SHARE * len(heard)
