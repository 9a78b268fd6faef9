"""Each adapter, and the whole pipeline, on the real models."""

import asyncio
from contextlib import ExitStack

import numpy as np
import pytest

from benchmarks.material import index, load, say, silence
from benchmarks.talkers import HUM
from byname.configs.language import words
from byname.configs.settings import load_settings
from byname.errors import BynameError
from byname.memchunks.tokens import count_tokens
from byname.memory import Memory
from byname.models.adapter import SHIPPED
from byname.models.arrays import RATE
from byname.models.dialog import Message
from byname.models.fetch import fetch
from byname.models.loading import Loader
from byname.models.mel import log_mel
from byname.models.recogniser import starts_over
from byname.processes import messages as m
from byname.processes.interaction.prompt import persona
from byname.runtime.agent import Agent
from byname.runtime.audio import OUTPUT_RATE, resample
from byname.runtime.echo import EchoCanceller
from byname.runtime.stage import INPUT_FRAME, SOURCE

pytestmark = pytest.mark.models


@pytest.fixture
def restart(home, models):
    settings = load_settings()
    return lambda: home.start(agent=Agent(settings, models, Memory(config=settings)))


async def speak(home, audio):
    await home.stage.speak([silence(0.6), audio])
    await home.stage.finish(SOURCE)


def test_the_spectrogram_is_whispers_own():
    from faster_whisper.feature_extractor import FeatureExtractor

    audio = np.concatenate([silence(0.1), say("john", "Good morning.")])
    theirs = FeatureExtractor()(np.pad(audio, (0, 8 * RATE - len(audio))))[:, :800]
    assert np.abs(log_mel(audio, 800)[0] - theirs).max() < 1e-3


def test_a_transcript_that_starts_over_is_seen():
    assert starts_over([1, 2, 3, 1, 2, 3])
    assert starts_over([1, 2, 3, 4, 1, 2])
    assert not starts_over([1, 2, 3, 4, 5, 1])


def test_real_speech_is_recognised_in_a_short_window(data, models):
    rows = [row for row in index("speech_librispeech") if row["part"] == "multi"][::12]
    said = [
        (words(row["transcript"]), words(models.hearing.recogniser.transcribe(load(row["path"]))))
        for row in rows
    ]
    assert all(len(heard) < 1.3 * len(spoken) + 2 for spoken, heard in said)
    assert np.mean([word in heard for spoken, heard in said for word in spoken]) > 0.8


def test_the_end_of_turn_model_tells_a_whole_sentence_from_half_of_one(data, models):
    if models.hearing.end_of_turn is None:
        pytest.skip("the end-of-turn model is off")
    scores = {"complete": [], "incomplete": []}
    for row in index("turn_taking"):
        scores.get(row["label"], []).append(models.hearing.end_of_turn.finished(load(row["path"])))
    assert np.mean(scores["complete"]) > 0.5 > np.mean(scores["incomplete"])


async def test_the_dialog_model_answers_and_the_token_estimate_errs_high(models):
    pieces = [
        piece
        async for piece in models.dialog.stream(
            [Message("user", "What is the capital of France?")], "a", 30
        )
    ]
    assert "Paris" in "".join(pieces)
    assert count_tokens("".join(pieces)) >= len(pieces)


async def test_both_engines_give_one_reply_and_caches_do_not_mix(models):
    settings = load_settings()
    (path,) = fetch("dialog", settings.models.dialog, offline=True)
    own = {"dialog": str(path), "adapter": SHIPPED[settings.models.dialog]}
    settings = settings.model_copy(update={"models": settings.models.model_copy(update=own)})

    async def reply(model, cache, pet):
        note = Message("system", f"Remembered: Your tortoise is called {pet}.")
        prompt = [*persona(settings.agent), note, Message("user", "What is my tortoise called?")]
        return "".join([piece async for piece in model.stream(prompt, cache, 20)])

    asked = [("a", "Zoë 42"), ("b", "Bramble"), ("a", "Pip")]
    with ExitStack() as stack:
        llama = Loader(settings).dialog(stack)
        assert type(llama) is not type(models.dialog)
        theirs = [await reply(llama, *one) for one in asked]
    assert await asyncio.gather(*(reply(models.dialog, *one) for one in asked)) == theirs
    assert all(pet in said for (_, pet), said in zip(asked, theirs, strict=True))


async def test_a_prompt_that_outgrows_the_context_is_refused(models):
    with pytest.raises(BynameError, match="did not answer"):
        await anext(models.dialog.stream([Message("user", "word " * 2000)], "a", 5))


def test_a_known_name_is_spelt_rightly_and_none_is_made_of_noise(models):
    transcribe, names = models.hearing.recogniser.transcribe, ["Siobhan", "Kathryn", "Tariq"]
    said = np.concatenate([silence(0.4), say("lj", "I had lunch with Kathryn and Peter.")])
    assert "Kathryn" not in transcribe(said)
    assert transcribe(said, names) == "I had lunch with Kathryn and Peter."
    assert transcribe(20 * HUM[: 2 * RATE], names) == ""


def test_half_a_question_is_told_from_a_whole_one():
    with Memory() as memory:
        whole = memory.store.wholeness
    assert whole("Where did I put my glasses?") > 0.5 > whole("Where did I put?")


async def test_silence_a_fan_and_music_make_no_turn_but_a_real_thank_you_does(home, restart):
    rng, time = np.random.default_rng(1), np.arange(RATE // 2) / RATE
    fan = np.convolve(rng.normal(0, 0.1, 10 * RATE), np.ones(8) / 8, "same")
    notes = 220 * 2 ** (rng.choice([0, 2, 4, 7, 9, 12], 20) / 12)
    music = [
        sum(np.sin(2 * np.pi * note * k * time) / k for k in (1, 1.5, 2, 3, 4)) * np.exp(-4 * time)
        for note in notes
    ]
    await restart()
    for sound in (
        silence(10),
        fan.astype(np.float32),
        0.2 * np.concatenate(music).astype(np.float32),
    ):
        await speak(home, sound)
        assert home.senses.transcribe(sound[: 3 * RATE]) == ""
    assert home.turns == []
    await speak(home, say("john", "Thank you."))
    assert [words(text) for _, text in home.turns] == [["thank", "you"]]


async def test_a_soft_first_word_at_the_first_sample_is_heard(home, restart):
    await restart()
    audio = say("john", "Don't open the door.")
    audio[:2000] *= np.linspace(0.05, 1, 2000, dtype=np.float32)
    await home.stage.speak([audio])
    await home.stage.finish()
    assert words(home.turns[0][1])[0] == "don't"


async def test_it_does_not_answer_its_own_echo_and_can_still_be_stopped(home, restart):
    await restart()
    canceller, delay = EchoCanceller(), 6  # frames

    async def room(speech):
        for frame in np.pad(speech, (0, -len(speech) % INPUT_FRAME)).reshape(-1, INPUT_FRAME):
            canceller.played(home.played[-1])
            echo = 0.25 * resample(home.played[max(len(home.played) - delay, 0)], OUTPUT_RATE, RATE)
            await home.stage.beat(canceller.clean(frame + echo))

    await room(say("john", "What is the capital of France?"))
    await room(silence(6))
    assert (len(home.turns), [reply.interrupted for reply in home.replies]) == (1, [False])
    await room(say("john", "Can you list the twelve months of the year?"))
    await room(silence(1))
    await room(say("john", "No, stop, that is quite enough."))
    await room(silence(2))
    assert (len(home.turns) >= 3, home.replies[1].interrupted) == (True, True)


async def test_two_people_get_their_own_facts_back_after_a_restart(home, restart, voiceprints):
    await restart()
    for voice, name, city in (("john", "Martin", "Boston"), ("cori", "Sarah", "London")):
        await speak(
            home, say(voice, f"Good morning, my name is {name}, and it is nice to meet you.")
        )
        await speak(home, say(voice, f"I have been living in {city} for many years."))
    await restart()
    found = []
    for voice in ("cori", "john", "lj"):
        home.news.clear()
        await speak(home, say(voice, "Do you know which city I live in?"))
        chunks = " ".join(chunk.text for chunk in home.all(m.ChunkChanged))
        found.append([city for city in ("Boston", "London") if city in chunks])
    assert found == [["London"], ["Boston"], []]


async def test_in_company_a_loose_question_finds_ones_everyday_facts_and_no_secret(home, restart):
    await restart()
    home.session.vouch(SOURCE, home.memory.vouch("Ann"))
    for text in ("I am a keen cyclist.", "My password is swordfish."):
        await home.type(text)
    home.session.join("phone")
    home.news.clear()
    await home.type("What do I like to do at the weekend?")
    level1, level2, *_ = (chunk.text for chunk in home.all(m.ChunkChanged))
    assert ("cyclist" in level1, "cyclist" in level2, "swordfish" in level1 + level2) == (
        False,
        True,
        False,
    )
