"""Has the speaker finished? Words and sound say how likely that is, and so how long to wait."""

import math
from collections.abc import Callable

import numpy as np

from byname.configs.language import Language, words
from byname.configs.settings import Rules
from byname.processes.retrieval.introductions import introduced_name

# A logistic fit to whole and halved sentences, in real and synthetic voices: of the words' log
# odds, of the sound's, and of a transcript that the recogniser left with no closing mark.
BIAS, WORDS, SOUND, UNCLOSED = 0.3, 0.46, 0.12, -1.0
MARKED, UNMARKED = 0.2, 0.5  # how whole a question must seem, with its mark and without
FEWEST = 3  # words; a recogniser also closes the "What" that a question begins with
SURELY_NOT, SURELY = 0.2, 0.9


def finality(
    text: str, whole: float, sounds_finished: Callable[[], float], language: Language
) -> float:
    """A whole question settles it, and spares the reply the time that judging its sound takes."""
    # A recogniser leaves the mark off a question that is asked flatly.
    asks = language.told(language.sentences(text)[-1]) is None
    if (
        asks
        and len(words(text)) >= FEWEST
        and whole >= (MARKED if text.endswith("?") else UNMARKED)
    ):
        return 1
    unclosed = not text.endswith((".", "?", "!")) or text.endswith("..")
    odds = BIAS + WORDS * _odds(whole) + SOUND * _odds(sounds_finished()) + UNCLOSED * unclosed
    return round(1 / (1 + math.exp(-odds)), 3)


def silence_needed(text: str, finished: float, rules: Rules, language: Language) -> float:
    """How long a pause must last to end this turn."""
    timing, said = rules.timing, words(text)
    # A surname may follow, and half a name would be kept for years.
    half_named = words(introduced_name(text, language) or "") == said[-1:]
    called = words(rules.wake_name or "")
    if half_named or (called and [w for w in said if w not in language.small_talk] == called):
        return timing.patience
    if finished == 1:
        return timing.after_question
    waits = (timing.patience, timing.after_statement)
    return round(float(np.interp(finished, (SURELY_NOT, SURELY), waits)), 3)


def _odds(probability: float) -> float:
    probability = min(max(probability, 0.001), 0.999)
    return math.log(probability / (1 - probability))
