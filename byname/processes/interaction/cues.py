"""What a turn's words say about whom it is for."""

import re
from difflib import SequenceMatcher

from byname.configs.language import WORD, Language, any_of, first_name, words
from byname.processes.retrieval.introductions import introduced_name

SPELLING = 0.8  # likeness to the wake name; "Robyn" has it, and "robot" does not
ECHO_SHARE = 0.7  # of the heard words that must be the agent's own, in its order


def is_backchannel(text: str, language: Language) -> bool:
    return bool(re.fullmatch(rf"(?:{any_of(language.backchannels)} ?)+", " ".join(words(text))))


def objects(text: str, own_words: str, name: str, language: Language) -> bool:
    """Whether it has a word such as "stop", or the agent's name, that the agent did not say."""
    said, own = (" ".join(words(one)) for one in (text, own_words))
    found = re.findall(rf"\b{any_of((*language.objections, first_name(name)))}", said)
    return any(not re.search(rf"\b{re.escape(one)}\b", own) for one in found)


def addresses(text: str, name: str, language: Language) -> bool:
    asks = any(language.told(sentence) is None for sentence in language.sentences(text))
    introduces = introduced_name(text, language) is not None
    return asks or introduces or objects(text, "", name, language)


def refers_back(text: str, language: Language) -> bool:
    return not language.third_person.isdisjoint(words(text))


def from_call(text: str, name: str, language: Language) -> str | None:
    """The text from where it calls that name: at the start of a clause, or at a sentence's end."""
    called, said = words(name), list(WORD.finditer(text))
    for first, word in enumerate(said):
        heard = said[first : first + len(called)]
        if len(heard) < len(called) or not all(map(_is_spelling, heard, called)):
            continue
        sentence = re.split(r"[.?!]\s+", text[: word.start()])[-1]
        clause = re.split(r"[,;:]\s+", sentence)[-1]
        leads_in = re.compile(rf"(?i)\W*(?:{any_of(language.lead_ins)}\W*)*").fullmatch
        closes = re.match(r"[.?!]|$", text[heard[-1].end() :])
        asks = word[0].istitle() and language.told(sentence) is None
        if leads_in(sentence) or (closes and (asks or leads_in(clause))):
            return text[word.start() - len(sentence) :]
        if leads_in(clause):
            return text[word.start() - len(clause) :]
    return None


def _is_spelling(heard: re.Match[str], word: str) -> bool:
    return SequenceMatcher(None, heard[0].casefold(), word).ratio() >= SPELLING


def is_echo(text: str, own_words: str) -> bool:
    heard = words(text)
    blocks = SequenceMatcher(None, heard, words(own_words), autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) >= ECHO_SHARE * len(heard)
