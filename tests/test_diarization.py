import numpy as np

from byname.models.activity import FRAME
from byname.models.arrays import RATE
from byname.models.loading import Voiceprints
from byname.processes.retrieval.diarization import Diarizer, segments
from tests.scripted import THRESHOLDS, Senses


def test_a_phrase_that_the_segmenter_gives_to_the_next_speaker_goes_back_to_its_own():
    senses, pause = Senses(), np.zeros(RATE // 2, np.float32)
    said = [("Bo", 25), ("Ann", 25), ("Bo", 2), ("Ann", 25)]
    audio = np.concatenate([p for who, s in said for p in (senses.utter(who, "word", s), pause)])

    def one_voice_a_window(window):
        return window[::FRAME, None] > 0

    diarizer = Diarizer(one_voice_a_window, Voiceprints("scripted", senses, THRESHOLDS))
    activity, _ = diarizer.activity(audio)
    short = min(segments(activity), key=lambda one: one.end - one.start)
    assert round(short.start * FRAME / RATE) == 51
    assert short.voice == segments(activity)[0].voice != segments(activity)[-1].voice
