"""Runs a peer's rig, in the peer's environment, over the noise floor that lies among its clips.

python peer_rig.py SCRIPT [ours] OPTIONS...    With "ours", it has Byname's recogniser.
"""

import asyncio
import runpy
import sys
import wave
from itertools import cycle
from pathlib import Path

import numpy as np

SCRIPT = Path(sys.argv.pop(1))
OURS = sys.argv[1] == "ours" and sys.argv.pop(1)
sys.path[:1] = [str(SCRIPT.parent), str(Path(__file__).parents[1])]

import rig  # noqa: E402


class Rig(rig.Rig):
    def __init__(self, options):
        super().__init__(options)
        with wave.open(str(options.wavs / "floor.wav")) as wav:
            floor = np.frombuffer(wav.readframes(wav.getnframes()), np.int16)
        self._floor = cycle(floor.reshape(-1, rig.FRAME_BYTES // 2))
        if OURS:
            from byname.models.recogniser import Whisper

            self._ours = Whisper(options.whisper, "en", 2, gpu=False)

    async def microphone(self):
        async for frame in super().microphone():
            noisy = np.frombuffer(frame, np.int16).astype(int) + next(self._floor)
            yield noisy.clip(-32768, 32767).astype(np.int16).tobytes()

    async def transcribe(self, pcm):
        if not OURS:
            return await super().transcribe(pcm)
        audio = np.frombuffer(pcm, np.int16).astype(np.float32) / 32768
        return await asyncio.to_thread(self._ours.transcribe, audio)

    async def run(self):
        """A sound before the clip's end gives a time below zero. With no answer, there is none."""
        await asyncio.sleep(2)
        for number, clip in enumerate(sorted(self._wavs.glob("question-*.wav"))):
            _, end = self._speak(clip)
            await self._quiet(0, since=end)
            for _ in range(300):
                await asyncio.sleep(0 if self._sounds else rig.FRAME_SECONDS)
            total = rig.ms(self._sounds[0][0] - end) if self._sounds else float("nan")
            await self._quiet(1.5, since=end)
            if number:
                rig.report(clip=clip.stem, total=total)
        rig.report(done=True)


rig.Rig = Rig
runpy.run_path(str(SCRIPT), run_name="__main__")
