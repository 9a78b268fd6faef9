"""A session's news as JSON, for the page and for `--json`."""

from typing import Any

from byname.memchunks.records import Observation
from byname.processes import messages as m


def describe(news: m.News) -> dict[str, Any]:
    match news:
        case m.TurnEnded(turn, _, speaker, matches, text, start, end):
            heard = news.observation or Observation()
            # Only the speaker's own score: the others would tell a guest who lives here.
            score = next((one.score for one in matches if one.person.id == speaker.person.id), None)
            who = {
                "speaker": speaker.person.name,
                "role": speaker.person.role,
                "basis": speaker.basis,
            }
            said = {"text": text, "start": round(start, 3), "end": round(end, 3)}
            return {
                "type": "turn",
                "id": turn,
                **who,
                "score": score,
                **said,
                "tone": heard.tone,
                "confidence": heard.confidence,
                "sounds": list(heard.sounds or ()),
            }
        case m.ReplyEnded(turn, text, start, end, interrupted):
            said = {"text": text, "start": round(start, 3), "end": round(end, 3)}
            return {"type": "reply", "id": turn, **said, "interrupted": interrupted}
        case m.Caption(turn, _, name, text):
            return {"type": "caption", "id": turn, "speaker": name, "text": text}
        case m.Overheard(turn, _, name, shared):
            return {"type": "overheard", "id": turn, "speaker": name, "text": shared}
        case m.InView(_, faces):
            return {"type": "faces", "faces": [{"person": name, "box": box} for name, box in faces]}
        case m.Saying(turn, text):
            return {"type": "saying", "id": turn, "text": text}
        case m.ChunkChanged(_, level, text):
            return {"type": "chunk", "level": level, "text": text}
        case m.Latency(turn, stages):
            return {"type": "latency", "id": turn, "total": sum(stages.values()), "stages": stages}
        case m.Boundary(starts, at):
            return {"type": "dialog", "boundary": "start" if starts else "end", "at": round(at, 3)}
        case m.Notice(text):
            return {"type": "notice", "text": text}


def is_for(news: m.News, source: str) -> bool:
    """Whether a source in the room is told. The reply is, since all of them hear it."""
    if isinstance(news, m.Personal):
        return news.source == source
    return True
