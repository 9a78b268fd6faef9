"""The prompt, ordered from what changes least to what changes most, so the KV cache survives."""

from collections.abc import Sequence

from byname.configs.language import load_language
from byname.configs.settings import Rules
from byname.memchunks.tokens import clip, count_tokens
from byname.models.dialog import Message, as_text
from byname.processes.messages import Recalled

OVERHEAD = 6  # tokens that a chat template spends on each message


def persona(rules: Rules) -> list[Message]:
    prompts = load_language(rules.language).prompts
    return [
        Message("system", (rules.persona or prompts.persona).replace("{agent}", rules.name)),
        Message("user", prompts.opener),
    ]


def build_prompt(
    rules: Rules, chunks: Recalled, history: Sequence[Message], name: str | None, turn: str
) -> tuple[Message, ...]:
    """Persona, Level 1, history, Level 2 and the turn, which gets what room is left."""
    prompts = load_language(rules.language).prompts
    cue = prompts.cue.format(agent=rules.name, name=name or prompts.unnamed)
    level1 = Message("assistant", chunks.level1.text)
    # Next to the turn, the clock would be the answer to anything.
    clock, *found = chunks.level2.text.split("\n")
    searched = [prompts.searched.format(query=chunks.query)] if chunks.query else []
    level2 = Message("system", "\n".join([f"{clock} {cue}", *searched, *found]))
    before = [*persona(rules), level1, *history, level2]
    before = [Message(message.role, as_text(message.content)) for message in before]
    used = sum(count_tokens(message.content) + OVERHEAD for message in before)
    room = rules.budgets.context - rules.budgets.reply - used - 2 * OVERHEAD
    return (*before, Message("user", clip(as_text(turn), room)))
