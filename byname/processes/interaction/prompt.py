"""The prompt, ordered from what changes least to what changes most, so the KV cache survives."""

import re
from collections.abc import Sequence

from byname.configs.language import load_language
from byname.configs.settings import Rules
from byname.memchunks.tokens import clip, count_tokens
from byname.models.dialog import Message
from byname.processes.management.statements import statements
from byname.processes.messages import Recalled

OVERHEAD = 6  # tokens that a chat template spends on each message

# What opens the control tokens of chat templates: <|im_end|>, <start_of_turn>, </s> and [INST].
_CONTROL = re.compile(r"<(?=[^\s\d])|\[(?=/?[A-Z_]+\])")


def persona(rules: Rules) -> list[Message]:
    prompts = load_language(rules.language).prompts
    return [
        Message("system", prompts.persona.format(agent=rules.name)),
        Message("user", prompts.opener),
    ]


def build_prompt(
    rules: Rules, chunks: Recalled, history: Sequence[Message], name: str | None, turn: str
) -> tuple[Message, ...]:
    """Persona, Level 1, history, Level 2 and the turn, which gets what room is left."""
    language = load_language(rules.language)
    prompts = language.prompts
    tells = not language.asks(turn) and any(statements(turn, language))
    cue = (prompts.told if tells else prompts.asked).format(
        agent=rules.name, name=name or prompts.unnamed
    )
    level1 = Message("assistant", chunks.level1.text)
    # Next to the turn, the clock would be the answer to anything.
    clock, *found = chunks.level2.text.split("\n")
    level2 = Message("system", "\n".join([f"{clock} {cue}", *found]))
    before = [*persona(rules), level1, *history, level2]
    before = [Message(message.role, _as_text(message.content)) for message in before]
    used = sum(count_tokens(message.content) + OVERHEAD for message in before)
    room = rules.budgets.context - rules.budgets.reply - used - 2 * OVERHEAD
    return (*before, Message("user", clip(_as_text(turn), room)))


def _as_text(words: str) -> str:
    """A server would read a control token in people's words as the template's own."""
    return _CONTROL.sub(r"\g<0> ", words)
