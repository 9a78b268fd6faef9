"""A turn's statements in the speaker's own words, without their lead-ins and introductions."""

from collections.abc import Iterator

from byname.configs.language import Language
from byname.processes.retrieval.introductions import introduction


def statements(text: str, language: Language) -> Iterator[str]:
    """The sentences that tell us something: no questions, requests, greetings or names."""
    for sentence in language.sentences(text):
        named = introduction(sentence, language)
        told = language.told(named.rest if named else sentence)
        if told and language.content_words(told) and (len(told.split()) >= 2 or not told.isascii()):
            yield told[0].upper() + told[1:] + ("." if told[-1].isalnum() else "")
