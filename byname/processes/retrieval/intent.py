"""What a turn wants of the memory: a search, or a change to it."""

import re
from dataclasses import dataclass, replace
from datetime import datetime

from byname.configs.language import Language, any_of, words
from byname.memchunks.mentions import Mention, written
from byname.memchunks.queries import Inquiry, Query
from byname.memchunks.records import Aspect
from byname.memchunks.times import find_time, hints_at_time
from byname.memchunks.versions import EVENTS, SINGLE
from byname.models.reader import OF_A_THING, OF_THE_TALK, Act, Reading, Span
from byname.processes.messages import Order
from byname.processes.retrieval.reading import PEOPLE, People, is_private

ORDERS = (Act.ERASE, Act.FORGET, Act.DISOWN, Act.REMIND, Act.CANCEL, Act.HUSH)
QUESTIONS = set(Act) - {*ORDERS, Act.TELL, Act.CHAT, Act.YES, Act.NO}
NOT_PREDICATES = (*PEOPLE, "name", "thing", "topic", "message", *OF_THE_TALK)
ASKS = {"who": Aspect.SPEAKER, "audible": Aspect.SOUNDS, "how": Aspect.TONE}
INQUIRING = (Act.ASK, Act.RECAP, Act.COUNT, Act.FIRST, Act.LATEST, Act.CHANGE)


@dataclass(frozen=True)
class Intent:
    query: Query
    order: Order | None = None
    principal: Mention | None = None  # whom it speaks of, besides the speaker

    @property
    def asks(self) -> bool:
        return self.query.act in QUESTIONS

    def meaning(self, whom: Mention) -> "Intent":
        """The same again, now that they have said which Sam."""
        order = self.order and replace(self.order, whom=written(whom))
        return Intent(replace(self.query, whom=whom), order, whom)


def intent_of(
    text: str,
    readings: list[Reading],
    at: datetime,
    language: Language,
    antecedent: Mention | None = None,
) -> Intent:
    if not readings:
        return Intent(Query(text, at, Act.CHAT))
    chosen = max(reversed(readings), key=_weight)
    for reading in readings[: readings.index(chosen) + 1]:
        people = People(reading, language, antecedent)
        antecedent = people.mention(people.principal()) or antecedent
    principal = people.mention(people.principal()) or None
    query = _query(text, people, at)
    lead = People(readings[0], language, None)
    cut = chosen is not readings[0] and readings[0].sentence[-1].isalnum()
    # "I'm cooking for Jo, what should I make?" has been cut in two at its comma.
    if (
        cut
        and query.act is Act.ASK
        and not query.inquiry
        and not (principal or query.thing)
        and (whom := lead.mention(lead.principal()))
    ):
        query = replace(query, whom=whom, naming=_naming(text, lead, lead.principal()))
    if chosen.act not in ORDERS:
        return Intent(query, None, principal)
    order = _order(people, at)
    place, tells = readings.index(chosen), [reading.act is Act.TELL for reading in readings]
    order = replace(order, inline=any(tells[:place]), continues=any(tells[place:]))
    private = is_private(text, readings, language)
    return Intent(query, replace(order, private=private), principal)


def _weight(reading: Reading) -> int:
    """An order outweighs a question, and a question the rest."""
    # "Remind me, where is it?" is cut into two sentences, and the first orders nothing.
    hollow = reading.act is Act.REMIND and len(words(reading.sentence)) <= 4 and not reading.spans
    if reading.act in ORDERS and not hollow:
        return 4 if reading.act is Act.HUSH else 5
    if reading.act in QUESTIONS:
        return 3
    return {Act.TELL: 1, Act.CHAT: 0}.get(reading.act, 2 if hollow else 0)


def _query(text: str, people: People, at: datetime) -> Query:
    reading, language = people.reading, people.language
    if inquiry := _inquiry(people):
        speaker = people.mention(people.principal())
        mine = language.is_about_speaker(reading.sentence)
        whom = speaker if speaker or (speaker == () and mine) else None
        period = find_time(reading.sentence, at, language, future=False)
        return Query(
            text, at, reading.act, whom, thing=inquiry.topic, period=period, inquiry=inquiry
        )
    spans = reading.spans
    asked = next((span for span in spans if span.label not in NOT_PREDICATES), None)
    things = [span for span in spans if span.label in ("thing", "topic")]
    index = asked.head if asked else people.principal()
    while index is not None and spans[index].label not in PEOPLE:
        index = spans[index].head
    if index is None and (principal := people.principal()) is not None:
        # "I'm cooking for Jo, what should I make?" is about Jo; "When did I see Jo?" is not.
        aside = "," in reading.sentence[spans[principal].start :]
        if aside or language.claims.doers.isdisjoint(words(reading.sentence)):
            index = principal
    whom = people.mention(index)
    doing = not language.claims.doers.isdisjoint(words(reading.sentence))
    if whom == () and not (language.is_about_speaker(reading.sentence) or (doing and not things)):
        whom = None  # "Where is the key?" and "Who lives in York?" may be anyone's to answer
    predicate, thing = asked.label if asked else "", things[0].text if things else ""
    if asked and predicate in EVENTS:
        thing = asked.text
    elif predicate in OF_A_THING and not things:
        predicate = ""
    elif not asked and things and things[0].label == "thing":
        predicate = "value"
    elif not asked and whom and whom[-1].relation and reading.act is not Act.PROFILE:
        only_who = reading.act is Act.CHANGE or not people.says_more(reading.sentence)
        predicate = "kin" if only_who else ""
    foretells = predicate == "plan" or not language.search.foretells.isdisjoint(words(text))
    period = find_time(reading.sentence, at, language, future=foretells)
    naming = _naming(text, people, index) if whom else None
    # "My first job" asks for an earlier value, and not for a date.
    act = Act.CHANGE if reading.act is Act.FIRST and predicate in SINGLE else reading.act
    return Query(text, at, act, whom, naming, predicate, thing, period)


def _naming(text: str, people: People, index: int | None) -> tuple[int, int] | None:
    sentence, chain = people.reading.sentence, list(people.chain(index))
    if (offset := text.find(sentence)) < 0 or not chain:
        return None
    start, end = min(s.start for s in chain), max(s.start + len(s.text) for s in chain)
    articles = any_of(people.language.claims.possessives | {people.language.wording.the})
    article = re.search(rf"(?i)\b{articles} $", sentence[:start])
    apart = any(start < s.start < end and s not in chain for s in people.reading.spans)
    return None if apart else (offset + (article.start() if article else start), offset + end)


def _inquiry(people: People) -> Inquiry | None:
    """With its tone and its sound still in the asker's words."""
    reading = people.reading
    if reading.act not in INQUIRING or not people.inquires():
        return None
    marked = {span.label: span for span in reversed(reading.spans)}
    named: dict[str, str] = {
        label: marked[label].text for label in ("tone", "sound", "topic") if label in marked
    }
    asks = [aspect for label, aspect in ASKS.items() if label in marked]
    # "Did I sound angry?" and "Was there a dog in the background?" name what they ask for.
    given = {Aspect.TONE: "tone", Aspect.SOUNDS: "sound"}
    asks = [aspect for aspect in asks if given.get(aspect) not in named]
    if reading.act is Act.CHANGE and not asks:  # "Has Tom cheered up?" is about all his tones
        asks = [aspect for aspect, label in given.items() if named.pop(label, "")]
    naming = _topic(marked["topic"], people) if "topic" in marked else ""
    return Inquiry(asks[0] if asks else Aspect.WORDS, naming=naming, **named)


def _topic(topic: Span, people: People) -> str:
    """With its article, and turned to address the asker."""
    language, before = people.language, people.reading.sentence[: topic.start]
    articles = language.claims.articles | language.claims.possessives | {language.wording.the}
    article = re.search(rf"(?i)\b({any_of(articles)}) $", before)
    lead = article[1].lower() if article else ""
    return f"{language.second_person.get(lead, lead)} {topic.text}".strip()


def _order(people: People, at: datetime) -> Order:
    reading, language = people.reading, people.language
    sentence = reading.sentence
    wanted = ("message",) if reading.act is Act.REMIND else ("topic", "message", "thing")
    found = [span for span in reading.spans if span.label in wanted]
    if not found and reading.act is Act.FORGET:  # "Forget Jo", and not "that"
        found = [span for span in reading.spans if span.label != "name"]
    if reading.act is Act.HUSH:
        return Order(Act.HUSH, "", _secret_topic(sentence, language))
    if reading.act is Act.CANCEL and not language.claims.every.isdisjoint(words(sentence)):
        return Order(Act.CANCEL, "", " ".join(span.text for span in found), every=True)
    start, end = (found[0].start, found[-1].start + len(found[-1].text)) if found else (0, 0)
    index = found[0].head if found and found[0].head is not None else people.principal()
    whom = people.mention(index)
    order = Order(reading.act, None if whom is None else written(whom), sentence[start:end])
    if (
        reading.act is Act.FORGET
        and not found
        and language.claims.backwards.isdisjoint(words(sentence))
    ):
        # It does not point back, so it must not erase the last thing said.
        unmarked = (w for w in language.content_words(sentence) if w not in language.claims.erasing)
        return replace(order, text=" ".join(unmarked))
    if reading.act is not Act.REMIND:
        return order
    rest = f"{sentence[:start]} | {sentence[end:]}"
    when = find_time(rest, at, language, future=True)
    # Better no reminder than another one than was asked for.
    several = sum(span.label in PEOPLE and span.head is None for span in reading.spans) > 1
    beyond = re.search(rf"(?i)\b{any_of(language.claims.beyond_reminders)}", rest)
    if several or beyond or (when is None and hints_at_time(rest, language)):
        return replace(order, whom=None)
    return replace(order, start=when.start, end=when.end) if when else order


def _secret_topic(sentence: str, language: Language) -> str:
    """The "Acme" of "don't tell Bo about Acme", or the "job" of "keep my job private"."""
    said = words(sentence)
    opens = next((n for n, word in enumerate(said) if word in language.claims.topical), len(said))
    return " ".join(word for word in said[opens + 1 :] if word not in language.claims.discreet)
