"""The shape of a language's files, which say what each entry is for."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from byname.configs.settings import Section

Words = Annotated[frozenset[str], BeforeValidator(str.split)]
Phrases = Annotated[
    tuple[str, ...], BeforeValidator(lambda text: [p.strip() for p in text.split(",")])
]


class Prompts(Section):
    persona: str
    opener: str
    known: str
    stranger: str
    cue: str
    unnamed: str
    clock: str
    searched: str
    remembered: str
    quoted: str
    search_offer: str
    search_call: str
    extraction: str


class Sayings(Section):
    enrolled: str
    enrolled_unnamed: str
    voice: str
    voice_and_face: str
    greeting: str
    hello: str
    not_found: str
    not_saved: str
    no_answer: str


class Introductions(Section):
    sure: Phrases
    possible: Phrases
    after_greeting: Phrases
    greetings: Words
    reporting: Words
    after_name: Words
    not_names: Words


class Numbers(Section):
    minus: str
    scales: Words
    hour: str
    early_minutes: str
    and_cents: str
    currencies: dict[str, tuple[str, str, str]]
    units: dict[str, tuple[str, str]]


class Privacy(Section):
    secrecy: Phrases
    sensitive: Words


class Search(Section):
    stemmer: str
    irregular: Phrases
    light: Words
    doing: Words
    tallying: Words
    supposing: Words
    negations: Words
    asks_when: Phrases
    foretells: Words


class Claims(Section):
    also: Words
    as_well: Words
    another: Words
    naming: Words
    unspecific: Words
    unchanging: Words
    possessives: Words
    oneself: str
    own: str
    doers: Words
    calling: Words
    topical: Words
    discreet: Words
    pointing: Words
    every: Words
    beyond_reminders: Phrases
    backwards: Words
    articles: Words
    reminding: Words
    erasing: Words
    disowning: Words
    speaker: Words
    pronouns: Words
    honorifics: Words
    titles: Words


class Calendar(Section):
    weekdays: Phrases
    months: Phrases
    numbers: Phrases
    tens: dict[str, int]
    shifts: dict[str, int]
    parts: dict[str, tuple[int, int]]
    hours: dict[str, int]
    relative: dict[str, int]
    opens: dict[str, Literal["since", "after", "before"]]
    days: tuple[str, ...]
    clocks: tuple[str, ...]


class Wording(Section):
    you: str
    your: str
    whose: str
    someone: str
    both: str
    either: str
    day: str
    weekday: str
    day_and_year: str
    week: str
    month: str
    year: str
    clock: str
    said_on: str
    earlier: str
    lead: str
    relation: str
    the: str
    change: str
    ended: str
    then: str
    once: str
    times: str
    number: str
    first: str
    latest: str
    pattern: str
    weekly: str
    often: str
    near: dict[int, str]
    predicates: dict[str, tuple[str, str]]


class Answers(Section):
    unsure: str
    unknown: str
    members_only: str
    which: str
    which_unknown: str
    nothing_known: str
    more: str
    withheld: str
    source: str
    source_alone: str
    no_source: str
    incomplete: str
    nothing_to_change: str
    hushed: str
    disowned: str
    reassigned: str
    forgotten: str
    confirm_forget: str
    confirm_erase: str
    erased: str
    reminder_set: str
    next_time: str
    once_met: str
    past: str
    one_waiting: str
    no_reminders: str
    agenda: str
    which_reminder: str
    cancelled: str
    cancelled_all: str
    kept: str
    reminder: str
    bare_reminder: str
    message: str


class Observed(Section):
    spoke: str
    spoke_of: str
    sounding: str
    sounded: str
    amid: str
    said: str
    said_how: str
    did: str
    people: str
    one_person: str
    in_turn: str
    times: str
    once: str
    heard_times: str
    heard_once: str
    first: str
    latest: str
    value: str
    tone: str
    sounds: str
    quiet: str
    same_tone: str
    same_sounds: str
    lasting: str
    never: str
    then: str
    anyone: str
    no_tone: str
    no_sounds: str
    too_little: str
    unlisted: str
    tone_off: str


class Phrasebook(Section):
    tones: dict[str, Phrases]
    sounds: dict[str, Phrases]
    observed: Observed
    search: Search
    claims: Claims
    kin: dict[str, dict[str, Phrases]]
    calendar: Calendar
    wording: Wording
    answers: Answers
    prompts: Prompts
    sayings: Sayings
    introductions: Introductions
    numbers: Numbers
    privacy: Privacy
    second_person: dict[str, str]
    first_person: Words
    third_person: Words
    not_about_me: Phrases
    function_words: Words
    small_talk: Words
    backchannels: Phrases
    objections: Phrases
    dangling: Words
    linking: Words
    phrase_openers: Words
    abbreviations: Words
    lead_ins: Phrases
    tellings: Phrases
    askings: Phrases
