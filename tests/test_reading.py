"""The plain reading of what people say: names and statements."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from byname.configs.language import load_language
from byname.memchunks.records import LONGEST_NAME
from byname.processes.management.statements import statements
from byname.processes.retrieval.introductions import introduced_name

ENGLISH = load_language("en")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("My name is Ann.", "Ann"),
        ("my name is ann", "Ann"),
        ("MY NAME IS ANN", "Ann"),
        ("I there my name is Martin, and I live in Boston.", "Martin"),
        ("Hi, I’m Mary-Jane O'Neil and I teach.", "Mary-Jane O'Neil"),
        ("Good morning. I am Dr. Li.", "Dr. Li"),
        ("Hello, it's Zoë again.", "Zoë"),
        ("You can call me Will.", "Will"),
        ("My name is Sam how are you", "Sam"),
        ("I'm Will.", "Will"),
        ("I am Type O.", None),
        ("I'm tired.", None),
        ("I'm Canadian.", None),
        ("I'm Tom's sister.", None),
        ("I'm OK.", None),
        ("It's Leeds.", None),
        ("This is Tom.", None),
        ("Call me a taxi.", None),
        ("He thinks my name is Bob.", None),
        ("Do you know what my name is?", None),
        ("my name is not important", None),
        ("My sister's name is Jo.", None),
    ],
)
def test_names(text, name):
    assert introduced_name(text, ENGLISH) == name


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("Hi, my name is Ann and I live in Leeds.", ["I live in Leeds."]),
        ("I see Dr. Li at 3.30. She is kind.", ["I see Dr. Li at 3.30.", "She is kind."]),
        ("I need vitamin D. My cat is old.", ["I need vitamin D.", "My cat is old."]),
        ("Can you remember that my locker is 12?", ["My locker is 12."]),
        ("I like tea, what do you like?", ["I like tea."]),
        ("When I was young I lived in Rome.", ["When I was young I lived in Rome."]),
        ("My favourite soup is. Lentil.", ["My favourite soup is Lentil."]),
        ("I live. in Boston.", ["I live in Boston."]),
        ("Remember where I parked: level three.", ["Where I parked: level three."]),
        ("where do i live", []),
        ("Remember where I parked?", []),
        ("Okay, thanks, bye.", []),
        ("我对花生过敏。你呢？", ["我对花生过敏。"]),
    ],
)
def test_statements(text, facts):
    assert list(statements(text, ENGLISH)) == facts


PIECES = [
    "my name is ",
    "I'm ",
    "Hi, ",
    "Ann",
    " ",
    ".",
    ",",
    "?",
    "and ",
    "remember ",
    "İ",
    "ß",
    "'s",
]


@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_gives_a_sane_name_and_no_empty_fact(text):
    name = introduced_name(text, ENGLISH)
    assert name is None or 0 < len(name) <= LONGEST_NAME
    assert all(fact.strip() for fact in statements(text, ENGLISH))
