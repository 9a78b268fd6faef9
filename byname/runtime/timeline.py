"""Draws a recording as one HTML page: its audio, turns, identity scores, chunks and latency."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import numpy as np

from byname.processes import messages as m
from byname.runtime.recording import Decision, Media, Recording

STEP = 0.05  # seconds of audio to a bar
LONGEST_GAP = 5  # seconds of nothing at all that are drawn, however many passed


@dataclass
class _Exchange:
    turn: m.TurnEnded
    x: float
    chunks: dict[int, str]
    stages: dict[str, int] = field(default_factory=dict)
    reply: m.ReplyEnded | None = None
    reply_x: float = 0


def draw(recording: Recording) -> str:
    lanes: dict[str | None, dict[int, float]] = defaultdict(dict)
    exchanges: dict[str, _Exchange] = {}
    chunks: dict[str, dict[int, str]] = defaultdict(dict)
    ticks: dict[int, float] = {}
    skipped = last = 0.0
    for entry in recording:
        skipped += max(entry.at - last - LONGEST_GAP, 0)
        last = entry.at
        ticks.setdefault(int(last), int(last) - skipped)
        if isinstance(entry, Media):
            bars, bar = lanes[entry.source], int((last - skipped) / STEP)
            bars[bar] = max(bars.get(bar, 0), float(np.abs(entry.audio).max(initial=0)))
        for action in entry.actions if isinstance(entry, Decision) else ():
            match action:
                case m.ChunkChanged(source, level, text):
                    chunks[source][level] = text
                case m.TurnEnded(turn, source):
                    exchanges[turn] = _Exchange(
                        action, action.start - skipped, dict(chunks[source])
                    )
                case m.Latency(turn, stages) if turn in exchanges:
                    exchanges[turn].stages = stages
                case m.ReplyEnded(turn) if turn in exchanges:
                    exchanges[turn].reply, exchanges[turn].reply_x = action, action.start - skipped
    played = lanes.pop(None, {})
    named = [(f"Microphone {n}", bars) for n, bars in enumerate(lanes.values(), 1)]
    template = (Path(__file__).parent / "timeline.html").read_text(encoding="utf-8")
    return (
        jinja2.Environment(autoescape=True)
        .from_string(template)
        .render(
            setup=recording.setup,
            seconds=last - skipped + 1,
            ticks=ticks,
            lanes=[
                (name, _outline(bars))
                for name, bars in (*named, (recording.setup.rules.name, played))
            ],
            exchanges=exchanges.values(),
        )
    )


def _outline(bars: dict[int, float]) -> str:
    """An SVG path in seconds across and from -1 to 1 down. The root shows quiet speech."""
    heights = ((bar * STEP, peak**0.5) for bar, peak in bars.items() if peak > 0.002)
    return "".join(f"M{x:.2f} {-height:.2f}V{height:.2f}" for x, height in heights)
