"""Puts the turns that an inquiry has picked out into words, or says that there are none."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from byname.memchunks.changes import Spell, spells
from byname.memchunks.queries import Inquiry
from byname.memchunks.records import Aspect, Audience, StoredTurn, Substance, narrowest
from byname.memchunks.terms import terms, topic_terms
from byname.memchunks.wording import Line, Wording, capital
from byname.models.reader import Act

QUOTED = 3  # turns
SPELLS = 4  # the latest
CITED = 20


@dataclass(frozen=True)
class Account:
    lines: Sequence[Line]
    turns: Sequence[StoredTurn] = ()  # that it rests on, best first; none if it declines


@dataclass(frozen=True)
class Accountant:
    inquiry: Inquiry
    act: Act
    whom: str | None  # as the agent would say it, if the question is about someone
    wording: Wording

    def account(self, said: Sequence[StoredTurn], *, dated: bool) -> Account:
        """`said` is oldest first. `dated` is whether the question names a time."""
        asks, table = self.inquiry.asks, self.wording.language.observed
        if not said:
            return self._nothing(dated)
        if asks is Aspect.SPEAKER:
            return self._speakers(said)
        if asks is not Aspect.WORDS:
            whole = dated or self.act is Act.CHANGE or self.inquiry.topic
            return self._course(
                said if whole else [t for t in said if t.episode == said[-1].episode]
            )
        if self.act is Act.COUNT:
            return self._count(said)
        if self.act in (Act.FIRST, Act.LATEST):
            form, turn = (
                (table.first, said[0]) if self.act is Act.FIRST else (table.latest, said[-1])
            )
            return self._resting(form.format(did=self._did(), **self._of(turn)), [turn])
        telling = [turn for turn in said if turn.substance is not Substance.NONE] or said
        ends = list(dict.fromkeys([telling[0], telling[-1]]))
        quoted = ends if self.act is Act.CHANGE else telling[::-1][:QUOTED]
        return Account([self._quote(turn, turn is quoted[0]) for turn in quoted], quoted)

    def declined(self, form: str, **blanks: str) -> Account:
        name = self.whom or self.wording.language.observed.anyone
        return Account([Line(form.format(name=name, **blanks), Audience.PRIVATE)])

    def _nothing(self, dated: bool) -> Account:
        table = self.wording.language.observed
        form = {Aspect.TONE: table.no_tone, Aspect.SOUNDS: table.no_sounds}.get(self.inquiry.asks)
        return self.declined(form or table.never, did=self._did(), when=table.then * dated)

    def _speakers(self, said: Sequence[StoredTurn]) -> Account:
        """Always in order, so that one line answers who, who first and who after."""
        table, did = self.wording.language.observed, self._did()
        firsts = sorted({t.speaker_id: t for t in reversed(said)}.values(), key=lambda t: t.at)
        if len(firsts) == 1:
            if self.act is Act.COUNT and not self.inquiry.topic:
                return self._count(said)
            form = table.did if self.act is Act.ASK else table.one_person
            return self._resting(form.format(did=did, **self._of(said[0])), firsts)
        if self.act in (Act.CHANGE, Act.LATEST):
            runs = spells(said, Aspect.SPEAKER, lambda turn: turn.id)[-SPELLS:]
            firsts = [spell.turns[0] for spell in runs]
        first, *rest = names = [self._of(turn)["name"] for turn in firsts]
        if self.act is Act.COUNT:
            text = table.people.format(count=len(names), did=did, names=self.wording.listed(names))
        else:
            text = table.in_turn.format(
                first=first, did=did, rest=self.wording.language.wording.then.join(rest)
            )
        return self._resting(text, firsts)

    def _count(self, said: Sequence[StoredTurn]) -> Account:
        table, inquiry = self.wording.language.observed, self.inquiry
        bare = inquiry.sound and not (inquiry.tone or inquiry.topic)
        once, times = (table.heard_once, table.heard_times) if bare else (table.once, table.times)
        names = self.wording.listed(dict.fromkeys(self._of(turn)["name"] for turn in said))
        text = (times if said[1:] else once).format(
            name=names,
            did=self._did(),
            sound=self._spoken(inquiry.sound or "", Aspect.SOUNDS),
            count=len(said),
            day=self.wording.recent_day(said[-1].at),
        )
        return self._resting(text, said[::-1])

    def _course(self, said: Sequence[StoredTurn]) -> Account:
        """How a tone, or the background, was and went on."""
        table, aspect = self.wording.language.observed, self.inquiry.asks
        tone, changing = aspect is Aspect.TONE, self.act is Act.CHANGE
        if tone:  # each voice has its own, so with nobody named it is the last speaker's
            said = [turn for turn in said if turn.speaker_id == said[-1].speaker_id]
        course = spells(said, aspect)[-SPELLS:]
        if not tone and not changing:
            course = [spell for spell in spells(said, aspect, lambda turn: turn.id) if spell.value]
            course = list({spell.value: spell for spell in course}.values())[-SPELLS:]
        if not course:
            return self._nothing(dated=False)
        name, cited = (
            self._of(said[-1])["name"],
            [t for one in course[::-1] for t in one.turns[::-1]],
        )
        if changing and len(course) == 1:
            if course[0].length < 2:
                return self.declined(table.too_little)
            form = table.same_tone if tone else table.same_sounds
            return self._resting(form.format(name=name, value=self._value(course[0])), cited)
        days = [self.wording.recent_day(spell.turns[0].at) for spell in course]
        values = (
            table.value.format(value=self._value(spell), day=day * (day not in days[:n])).strip()
            for n, (spell, day) in enumerate(zip(course, days, strict=True))
        )
        joined = self.wording.language.wording.then.join(values)
        return self._resting(
            (table.tone if tone else table.sounds).format(name=name, values=joined), cited
        )

    def _value(self, spell: Spell) -> str:
        """With a second sound, if most of the spell's turns had that too."""
        aspect = self.inquiry.asks
        others = Counter(one for turn in spell.turns for one in (turn.sounds or ())[1:2])
        also = [one for one, count in others.most_common(1) if 2 * count > len(spell.turns)]
        values = [spell.value, *also * (aspect is Aspect.SOUNDS and self.act is not Act.CHANGE)]
        return self.wording.listed(self._spoken(value, aspect) for value in values)

    def _quote(self, turn: StoredTurn, first: bool) -> Line:
        """Of a long turn, the sentences on the topic."""
        language, cues = self.wording.language, ", ".join(self._cues(sounding=True))
        wanted = topic_terms(self.inquiry.topic, language)
        on_topic = (s for s in language.sentences(turn.text) if wanted & set(terms(s, language)))
        form = language.observed.said_how if cues and first else language.observed.said
        text = form.format(cues=cues, text=" ".join(on_topic) or turn.text, **self._of(turn))
        return self._resting(text, [turn]).lines[0]

    def _did(self) -> str:
        table, inquiry = self.wording.language.observed, self.inquiry
        if inquiry.topic:
            return " ".join(
                [table.spoke_of.format(topic=inquiry.naming), *self._cues(sounding=True)]
            )
        return " ".join([*[table.spoke] * (not inquiry.tone), *self._cues(sounding=False)])

    def _cues(self, *, sounding: bool) -> Iterable[str]:
        table, inquiry = self.wording.language.observed, self.inquiry
        if inquiry.tone:
            form = table.sounding if sounding else table.sounded
            yield form.format(tone=self._spoken(inquiry.tone, Aspect.TONE))
        if inquiry.sound:
            yield table.amid.format(sound=self._spoken(inquiry.sound, Aspect.SOUNDS))

    def _spoken(self, value: str, aspect: Aspect) -> str:
        language = self.wording.language
        table = language.tones if aspect is Aspect.TONE else language.sounds
        return table.get(value, (value or language.observed.quiet,))[0]

    def _of(self, turn: StoredTurn) -> dict[str, str]:
        return {"name": self.wording.name(turn.speaker_id), "day": self.wording.recent_day(turn.at)}

    @staticmethod
    def _resting(text: str, said: Sequence[StoredTurn]) -> Account:
        audience = narrowest(*(turn.audience or Audience.PRIVATE for turn in said))
        cited = said[:CITED]
        return Account([Line(capital(text), audience, tuple(turn.id for turn in cited))], cited)
