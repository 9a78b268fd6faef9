"""An endpoint that marks a sentence's spans in the reader's place, under a JSON schema."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from byname.configs.settings import Endpoint
from byname.errors import BynameError, first_line
from byname.models.completions import api_key
from byname.models.reader import LABELS, Reading, Span

TIMEOUT = 60  # seconds
TRIES = 2
MOST_SPANS = 16
LONGEST_ANSWER = 600  # tokens


class _Span(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str
    label: Literal[LABELS[1:]]  # type: ignore[valid-type]
    head: int | None
    holds: bool


class _Spans(BaseModel):
    model_config = ConfigDict(extra="forbid")

    spans: Annotated[list[_Span], Field(max_length=MOST_SPANS)]


class Extractor:
    def __init__(self, complete: Callable[[str, str], str]) -> None:
        """`complete` answers a sentence under instructions."""
        self._complete = complete

    @classmethod
    def at(cls, endpoint: Endpoint) -> "Extractor":
        import openai

        client = openai.OpenAI(
            base_url=str(endpoint.url), api_key=api_key(endpoint), timeout=TIMEOUT, max_retries=0
        )
        schema: Any = {"name": "spans", "schema": _Spans.model_json_schema(), "strict": True}

        def complete(instructions: str, sentence: str) -> str:
            try:
                answer = client.chat.completions.create(
                    model=endpoint.model,
                    messages=[
                        {"role": "system", "content": instructions},
                        {"role": "user", "content": sentence},
                    ],
                    response_format={"type": "json_schema", "json_schema": schema},
                    max_tokens=LONGEST_ANSWER,
                    temperature=0,
                )
                return answer.choices[0].message.content or ""
            except (openai.OpenAIError, AttributeError, LookupError, TypeError) as error:
                # What a server says may quote the sentence, and a job's error is stored.
                raise BynameError(
                    f"The endpoint did not answer: {type(error).__name__}."
                ) from error

        return cls(complete)

    def mark(self, reading: Reading, instructions: str, shown: str) -> Reading:
        """`shown` is the sentence as the model may see it."""
        reason = ""
        for _ in range(TRIES):
            answer = self._complete(f"{instructions}\n{reason}".strip(), shown)
            try:
                found = _Spans.model_validate_json(answer[answer.find("{") : answer.rfind("}") + 1])
                return replace(reading, spans=_checked(found.spans, reading.sentence))
            except ValidationError as error:
                reason = f"The answer did not fit the schema ({error.errors()[0]['type']})."
            except ValueError as error:
                reason = f"In the answer, {first_line(error)}."
        raise BynameError(f"The endpoint's facts cannot be used. {reason}")


def _checked(found: list[_Span], sentence: str) -> tuple[Span, ...]:
    spans = []
    for index, one in enumerate(found):
        start = sentence.lower().find(one.text.strip().lower())
        if start < 0 or not one.text.strip():
            raise ValueError(f"span {index} has words that were not said")
        head: int | None = index
        for _ in found:
            head = None if head is None else found[head].head
            if head is not None and not 0 <= head < len(found):
                raise ValueError(f"span {index} belongs to a span that is not there")
        if head is not None:
            raise ValueError(f"span {index} belongs to itself")
        text = sentence[start : start + len(one.text.strip())]
        spans.append(Span(text, start, one.label, one.head, one.holds))
    return tuple(spans)
