"""Whatever happens and in whatever order, the pure core keeps its promises."""

from dataclasses import replace
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from byname.configs.settings import load_settings
from byname.memchunks.chunks import Chunk
from byname.memchunks.records import Audience, Faceprint, Observation, Person, Role, Voiceprint
from byname.models.activity import FRAME
from byname.processes import messages as m
from byname.processes.conversation import Conversation
from byname.processes.retrieval.matches import Match
from tests.scripted import FACE_THRESHOLDS, THRESHOLDS

SETUP = m.Setup(
    "s", datetime(2026, 3, 2, tzinfo=UTC), load_settings().agent, THRESHOLDS, FACE_THRESHOLDS
)
CY = Person("cy", "Cy", Role.MEMBER)
FACES = [
    m.Sighting(1, (0, 0, 1, 1), 0.1, Faceprint((1, 0)), (Match(CY, 0.9, 0.4),)),
    m.Sighting(2, (0, 0, 1, 1), 0.0, Faceprint((0, 1)), (Match(CY, 0.1, 0.4),)),
    m.Sighting(3, (0, 0, 1, 1), 0.1),
]
TEXTS = [
    "",
    "...",
    "Mm-hm.",
    "Where is it?",
    "Robin, hi.",
    "My name is Ann.",
    "I'm Bo.",
    "I went to the",
]
VOICES = [None, Voiceprint((1, 0), 0.4), Voiceprint((1, 0), 2), Voiceprint((0, 1), 2)]


class World:
    """Answers the core's requests late, out of order or never."""

    def __init__(self, rng, setup):
        self.rng, self.now, self.core = rng, 0.0, Conversation(setup)
        self.log, self.due, self.positions = [], [], {"a": 0, "b": 0}
        self.playing, self.played, self.dropped, self.stored = None, {}, set(), set()
        self.remembered = []

    def post(self, event):
        actions = self.core.handle(event, self.now)
        self.log.append((event, self.now, actions))
        for action in actions:
            self.check(action)
            self.due += filter(None, [list(self.results(action))])

    def check(self, action):
        match action:
            case m.Play(take):
                assert self.playing in (None, take), "two replies at once"
                assert take not in self.dropped
                self.playing = take
            case m.Lower(take):
                assert self.playing == take
            case m.Hold(take) | m.Drop(take):
                self.playing = None if self.playing == take else self.playing
                self.dropped |= {take} if isinstance(action, m.Drop) else set()
            case m.Remember(turn):
                assert turn.id not in self.remembered
                self.remembered.append(turn.id)
            case m.Compose(take, opening="Hello, Cy."):
                self.stored.add(f"{SETUP.id}-{take}")  # a greeting has no turn to wait for
            case m.TurnEnded(turn) | m.Saying(turn) | m.Latency(turn):
                assert turn in self.stored, "acknowledged before the store had answered"

    def results(self, action):
        choose = self.rng.choice
        match action:
            case m.Listen(take, onset=onset, end=end) if (
                end > onset + 1 and self.rng.random() < 0.2
            ):
                yield m.Heard(take, "", handover=self.rng.randrange(onset + 1, end))
            case m.Listen(take):
                yield m.Heard(take, choose(TEXTS), choose([None, 0.1, 0.9]), choose(VOICES))
            case m.Recall(take):
                yield m.Recalled(take, Chunk("one"), Chunk("two"))
            case m.Compose(take):
                yield from [m.Voiced(take, "Is it?", 0.3, 0.01)] * choose([0, 1, 2])
                yield m.Composed(take)
            case m.Remember(turn):
                yield m.Stored(turn.id, choose([None, *[turn.speaker.person] * 4]))
                yield m.Observed(turn.id, Observation())
                yield m.Classified(turn.id, choose(list(Audience)))

    def step(self):
        rng, source = self.rng, self.rng.choice("ab")
        kind = rng.choices(
            ["answer", "lose", "sound", "play", "type", "rejoin", "wait"], [30, 1, 8, 8, 1, 1, 3]
        )[0]
        if kind in ("answer", "lose") and self.due:
            results = rng.choice(self.due)
            result = results.pop(0)
            self.due = [left for left in self.due if left]
            if kind == "answer":
                self.stored |= {result.turn} if isinstance(result, m.Stored) else set()
                self.post(result)
        elif kind == "sound":
            speech = rng.choice([0, 0, 0.4, 1])
            for _ in range(rng.choice([1, 3, 30])):
                self.now += 0.032
                self.positions[source] += FRAME
                self.post(m.Sound(source, self.positions[source], speech))
                if rng.random() < 0.2:
                    self.post(
                        m.Seen(
                            source, tuple(FACES[rng.choice([0, 0, 1]) :][: rng.choice([1, 1, 2])])
                        )
                    )
        elif kind == "play" and self.playing and self.voiced(self.playing):
            self.played[self.playing] = self.played.get(self.playing, 0) + 0.15
            self.post(m.Played(self.playing, self.played[self.playing]))
        elif kind == "type":
            self.post(m.Typed(source, rng.choice(TEXTS[1:])))
        elif kind == "rejoin":
            self.post(m.Left(source))
            self.post(m.Joined(source))
            self.positions[source] = 0
        elif kind == "wait":
            self.now += rng.choice([0.3, 0.3, 2, 40])
            self.post(m.Tick())

    def voiced(self, take):
        return any(isinstance(event, m.Voiced) and event.take == take for event, _, _ in self.log)


@settings(max_examples=150)
@given(st.randoms(use_true_random=True), st.sampled_from([None, None, "Robin"]))
def test_one_reply_at_a_time_nothing_waits_for_ever_and_a_second_run_is_the_same(rng, wake_name):
    setup = replace(SETUP, rules=SETUP.rules.model_copy(update={"wake_name": wake_name}))
    world = World(rng, setup)
    for source in "ab":
        world.post(m.Joined(source))
    for _ in range(300):
        world.step()
    for _ in range(100):
        if world.core.deadline is None:
            break
        world.now = max(world.now, world.core.deadline)
        world.post(m.Tick())
    assert world.core.deadline is None
    assert world.playing is None

    again = Conversation(setup)
    assert all(again.handle(event, now) == actions for event, now, actions in world.log)
