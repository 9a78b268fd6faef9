"""A stream as the trigger learns it: its tracks, and a tag for each step."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from byname.models.arrays import Vector
from byname.models.catalogue import VoiceThresholds
from byname.models.trigger import GLIMPSE, SILENCE, STEP, WINDOW, Tag, Tracks, step_of, tracks
from byname.processes.management.boundaries import Timeline
from byname.trainer.cast import Cast
from byname.trainer.streams import Moment, Stream, misheard

AFTER_GOODBYE = 6  # seconds of silence that end a dialog
UNTAGGED = -100  # which torch's losses skip
VOICELESS, AGENTLESS = 0.08, 0.2  # of streams: with no voiceprints, and of people among themselves
BLANKS = {"topic": "lamp", "tone": "cheerful", "sound": "rain"}


@dataclass(frozen=True)
class Tagged:
    tracks: Tracks
    tags: NDArray[np.int64]


def condensed(stream: Stream) -> Iterator[Moment]:
    """Without the hours between dialogs, of which a window would see no more."""
    cut, last = stream.moments[0].listen[0] - STEP, 0.0
    for one in stream.moments:
        cut += max(one.listen[0] - cut - last - 0.7 * STEP * WINDOW, 0)
        listen, speak = ((start - cut, end - cut) for start, end in (one.listen, one.speak))
        last = speak[1]
        yield replace(one, listen=listen, speak=speak)


def said(moment: Moment, stream: Stream, agent: str, chance: random.Random) -> str:
    cue, name = moment.cues[0], moment.speaker or stream.members[0]
    text = cue.text.format(agent=agent, name=name, at=stream.began, **BLANKS)
    return misheard(replace(cue, text=text), chance)


def glimpse(
    text: str, listen: tuple[float, float], chance: random.Random
) -> tuple[float, str] | None:
    """When a turn's first words are recognised, and those words. None if it is over by then."""
    seconds, whole, words = GLIMPSE + chance.uniform(0, 0.5), listen[1] - listen[0], text.split()
    if whole < seconds + 0.2:
        return None
    return listen[0] + seconds, " ".join(words[: max(int(len(words) * seconds / whole), 1)])


def tagged(
    stream: Stream,
    cast: Cast,
    embed: Callable[[str], Vector],
    thresholds: VoiceThresholds,
    chance: random.Random,
) -> Tagged:
    moments, timeline = [*condensed(stream)], Timeline(thresholds, most=None)
    voices = cast.assign((one.speaker for one in moments), chance)
    voiced, answered = chance.random() > VOICELESS, chance.random() > AGENTLESS
    until, agent = (
        moments[-1].speak[1] + SILENCE + 2,
        chance.choice(("Robin", "Robin", "Ada", "Max")),
    )
    tags, ahead = np.full(step_of(until) + 1, Tag.OUTSIDE, np.int64), 0.0
    for number, one in enumerate(moments):
        start, end = (seconds - ahead for seconds in one.listen)
        text = said(one, stream, agent, chance)
        early = glimpse(text, (start, end), chance) if answered else None
        arrivals = [*([early] if early else []), (end, text)]
        for at, words in arrivals:
            voice = voices(one.speaker, at - start) if voiced else None
            timeline.hear(number, start, at, embed(words), voice)
            if one.opens:
                timeline.begin()
        quiet = one.speak[1] - ahead if answered else end
        if answered:
            timeline.spoken.append((one.speak[0] - ahead, quiet))
        else:
            ahead += one.speak[1] - one.listen[1]
        over = step_of(quiet + (AFTER_GOODBYE if one.closes else SILENCE))
        tags[step_of(start) : over], tags[over], tags[over + 1 :] = Tag.INSIDE, Tag.END, Tag.OUTSIDE
        tags[step_of(start) : step_of(end)] = UNTAGGED  # nothing asks while somebody talks
        for at, _ in arrivals:
            tags[step_of(at)] = Tag.START if one.opens else Tag.INSIDE
    until -= ahead
    steps = step_of(until) + 1
    return Tagged(tracks([*timeline.heard], [*timeline.spoken], until, steps), tags[:steps])
