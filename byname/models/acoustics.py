"""Makes clean speech sound as it would across a room, with no recording of one."""

import numpy as np

from byname.models.arrays import RATE, Audio


def convolved(audio: Audio, response: Audio) -> Audio:
    """From the response's direct sound on, at the level and the length that the audio had."""
    size = 1 << (len(audio) + len(response)).bit_length()
    heard = np.fft.irfft(np.fft.rfft(audio, size) * np.fft.rfft(response, size))
    kept = heard[np.abs(response).argmax() :][: len(audio)].astype(np.float32)
    return kept * np.float32(level(audio) / level(kept))


def mixed(audio: Audio, noise: Audio, decibels: float) -> Audio:
    """With the noise that far below it, repeated or cut to its length."""
    noise = np.resize(noise, len(audio))
    gain = level(audio) / level(noise) / 10 ** (decibels / 20)
    return np.asarray(audio + gain * noise, np.float32)


def level(audio: Audio) -> float:
    return float(np.sqrt(np.square(audio).sum() / max(len(audio), 1))) + 1e-9


def in_some_room(audio: Audio, chance: np.random.Generator) -> Audio:
    """Anything from a carpeted room to a hall, near or far, with some noise of any colour."""
    decay = chance.uniform(0.2, 1.0)  # seconds to fall by 60 dB
    times = np.arange(int(decay * RATE)) / RATE
    tail = _coloured(len(times), chance) * 10 ** (-3 * times / decay)
    tail *= 10 ** (chance.uniform(-6, 12) / 20) / np.linalg.norm(tail)
    tail[0] = 1
    echoing = convolved(audio, np.asarray(tail, np.float32))
    return mixed(echoing, _coloured(len(audio), chance), chance.uniform(8, 25))


def _coloured(samples: int, chance: np.random.Generator) -> Audio:
    """Noise that falls towards the treble, unevenly."""
    size = 1 << samples.bit_length()
    spectrum = np.fft.rfft(chance.normal(size=size))
    octaves = np.log2(np.fft.rfftfreq(size, 1 / RATE).clip(62.5) / 62.5)
    decibels = np.interp(octaves, range(8), chance.normal(0, 4, 8)) - chance.uniform(0, 5) * octaves
    return np.asarray(np.fft.irfft(spectrum * 10 ** (decibels / 20))[:samples], np.float32)
