"""The trainer's streams, the lessons made of them, and their packing."""

import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.material import HELD_OUT
from byname.configs.settings import load_settings
from byname.errors import BynameError
from byname.models.judge import Bearing
from byname.models.trigger import SILENCE
from byname.trainer import course
from byname.trainer.course import declines
from byname.trainer.lessons import rehearse
from byname.trainer.packing import packed
from byname.trainer.streams import Task, mask_of, misheard, synthesise
from byname.trainer.talk import TALK, read_talk
from tests.scripted import Embedder, Reader

SHIPPED = read_talk(*sorted(TALK.glob("*.toml")))
TOKENS = st.lists(st.integers(0, 2), min_size=1, max_size=6)


@pytest.fixture(scope="module")
def rehearsed():
    chance = random.Random(1)
    return rehearse(synthesise(SHIPPED, chance), load_settings(), (Embedder(), Reader()), chance)


@given(st.lists(st.tuples(TOKENS, TOKENS), max_size=12), st.integers(1, 30))
def test_each_supervised_token_of_a_pack_sees_just_what_it_would_alone(pairs, size):
    seen = [
        ([pack.tokens[n] for n in np.flatnonzero(pack.ancestry()[place])], token)
        for pack in packed(pairs, size)
        for place, token, _ in pack.supervised
    ]
    assert seen == [(p + t[:n], token) for p, t in pairs for n, token in enumerate(t)]


def test_prompts_that_begin_alike_share_their_tokens():
    (pack,) = packed([([1, 2, 3], [4, 9]), ([1, 2, 5], [6, 9])], 100)
    assert pack.tokens == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("seed", range(10))
def test_a_stream_runs_forward_and_only_a_cue_or_a_long_silence_parts_two_dialogs(seed):
    moments, greetings = synthesise(SHIPPED, random.Random(seed)).moments, dict(SHIPPED.openings)
    assert moments == synthesise(SHIPPED, random.Random(seed)).moments
    for before, after in pairwise(moments):
        assert before.listen[0] < before.listen[1] < before.speak[0] < before.speak[1]
        gap = after.listen[0] - before.speak[1]
        greets = after.cues[0].text in greetings and after.speaker != before.speaker
        assert gap >= 0
        assert (gap > SILENCE or before.closes or greets) if after.opens else gap < SILENCE


def test_a_misheard_telling_keeps_its_value():
    chance = random.Random(1)
    told = [one.cues[0] for one in synthesise(SHIPPED, chance).moments if one.cues[0].value]
    heard = [(cue, misheard(cue, chance)) for cue in told * 20]
    assert any(text != cue.text for cue, text in heard)
    assert [text for cue, text in heard if cue.value.casefold() not in text.casefold()] == []


def test_a_lesson_answers_only_from_what_its_prompt_holds(rehearsed):
    taught, _ = rehearsed
    answers = [one for one in taught if one.task in Task.PERSONAL | Task.RECALLED and one.key]
    assert len(answers) > 10
    for one in answers:
        assert one.key.casefold() in " ".join(m.content for m in one.prompt).casefold()
    assert all(declines(one.target) for one in taught if one.task is Task.DECLINE)
    assert [one.target for one in taught if "{" in one.target + one.prompt[-1].content] == []


def test_the_judge_is_shown_both_answers_and_their_rivals(rehearsed):
    _, rulings = rehearsed
    answered = {one.question for one in rulings if one.bearing is Bearing.ANSWERS}
    assert len(answered & {one.question for one in rulings if one.bearing is Bearing.NONE}) > 10


def test_the_mask_picks_the_tasks(rehearsed, monkeypatch):
    monkeypatch.setattr(course, "_rehearsals", lambda *_: (rehearsed for _ in range(4)))
    taught = next(course.households(SHIPPED, mask_of(["Decline", "chat"]), load_settings(), 0))
    assert {one.task for one in taught} == {Task.DECLINE, Task.CHAT}
    with pytest.raises(BynameError, match="no task 'singing'"):
        mask_of(["singing"])


def test_no_benchmark_name_or_phrasing_is_in_the_trainers_talk():
    def phrasings(talk):
        return {*talk.names, *(text for one in talk.topic for text in (*one.tell, *one.ask))}

    assert phrasings(read_talk(HELD_OUT)).isdisjoint(phrasings(SHIPPED))


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("names = 3", "names"),
        ("[[topic]]\nvalues = []", "topic"),
        ("chats = [['Hi {friend}', 'Hello.']]", "{friend}"),
        ("chats = [['Hi {name.__class__}', 'Hello.']]", "{name.__class__}"),
        ("chats = [['Hi {', 'Hello.']]", "{"),
        ("names = [", "Invalid"),
    ],
)
def test_faulty_talk_is_refused_by_name(tmp_path, text, fault):
    (path := tmp_path / "own.toml").write_text(text, encoding="utf-8-sig")
    with pytest.raises(BynameError, match=r"own\.toml") as refusal:
        read_talk(path)
    assert fault in str(refusal.value)
