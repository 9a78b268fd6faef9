"""From the model's stream to what the voice is given."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from byname.configs.language import load_language
from byname.processes.interaction.fragments import Fragmenter
from byname.processes.interaction.pronounce import pronounce

ENGLISH = load_language("en")


def cut(pieces):
    fragmenter = Fragmenter(ENGLISH)
    return [f for piece in pieces for f in fragmenter.feed(piece)] + fragmenter.finish()


async def test_markup_split_across_pieces_is_not_spoken(home):
    home.dialog.reply = ["<thi", "nk>x</think>*", "*Hi** 😊"]
    await home.type("Hello")
    assert home.replies[0].text == "Hi"


async def test_numbers_are_never_split_and_are_read_as_people_read_them(home):
    home.dialog.reply = list("Dr. Li said 0.5 mg at 8:00, $49.95, -3°C")
    await home.type("What did she say?")
    assert home.agent.models.voice.spoken == [
        "Dr. Li said 0.5 milligrams,",
        "at 8 o'clock, 49 dollars and 95 cents, minus 3 degrees Celsius,",
    ]


@pytest.mark.parametrize(
    ("text", "fragments"),
    [
        ("Yes, it is. It is red, I think.", ["Yes,", "it is.", "It is red, I think."]),
        ("Your dentist appointment is on Friday.", ["Your dentist appointment", "is on Friday."]),
        ("It costs 1,000.50 euros.", ["It costs 1,000.50 euros."]),
        ("好的。我记住了！", ["好的。", "我记住了！"]),
        ("# Plan\n1. Buy [tea](http://x.example)\n- `rest`", ["Plan", "Buy tea", "rest"]),
        ("So 2 < 3. 2 * 3 = 6.", ["So 2 < 3.", "2 × 3 = 6."]),
        ("42.", ["42."]),
        ("<think>never closed", []),
    ],
)
def test_fragments(text, fragments):
    assert cut([text]) == cut(text) == fragments


def test_the_first_clause_is_given_before_the_rest_has_come():
    assert Fragmenter(ENGLISH).feed("Of course, I") == ["Of course,"]


def test_a_stream_with_no_marks_is_still_cut():
    assert max(map(len, cut(["la "] * 200))) < 120


PIECES = [
    "<think>",
    "</think>",
    "<b>",
    "**",
    "Hi",
    "0.5",
    " ",
    " ",
    ". ",
    ", ",
    "\n",
    "😊",
    "[a](b)",
    "- ",
    "at",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_what_is_said_does_not_depend_on_how_the_stream_was_cut(text):
    assert "".join(cut(text)).replace(" ", "") == "".join(cut([text])).replace(" ", "")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("$1 or £2.05", "1 dollar or 2 pounds and 5 pence"),
        ("$1.5 million", "1.5 million dollars"),
        ("9:05 or 3:00 pm or 14:30", "9 oh 5 or 3 pm or 14 30"),
        ("1 kg, 2.50ml, 10%", "1 kilogram, 2.50 millilitres, 10 percent"),
        ("5-10 good eggs", "5-10 good eggs"),
    ],
)
def test_pronunciation(text, said):
    assert pronounce(text, ENGLISH) == said
