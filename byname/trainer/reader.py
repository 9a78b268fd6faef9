"""Trains the reader: a low-rank adapter on every linear layer of MiniLM, and the heads."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer

from byname.models.reader import ACTS, LABELS, POINTER, WIDTHS
from byname.trainer.lora import adapt
from byname.trainer.markup import Example
from byname.trainer.variation import Variations

BASE = "sentence-transformers/all-MiniLM-L6-v2"
RANK = 24
BATCH = 32
RATE = 2e-3
UNLABELLED = -100  # which torch's losses skip
TOKEN_TARGETS = ("label", "begins", "negated", "head")


def train_reader(examples: Sequence[Example], out: Path, *, epochs: int, seed: int) -> None:
    torch.manual_seed(seed)
    chance = random.Random(seed)
    tokenizer, model = AutoTokenizer.from_pretrained(BASE), _model()
    learned = {name: one for name, one in model.named_parameters() if one.requires_grad}
    steps = epochs * -(-len(examples) // BATCH)
    optimiser = torch.optim.AdamW(learned.values(), RATE, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 100, 1 - step / steps)
    )
    progress = tqdm(_batches(examples, epochs, chance), total=steps, unit=" steps", mininterval=1)
    for batch in progress:
        tokens = tokenizer([e.reading.sentence for e in batch], padding=True, return_tensors="pt")
        with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
            output = model.heads(model(**tokens).last_hidden_state)
        loss = _loss(output.float(), tokens, batch)
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(learned.values(), 1)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        progress.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
    save_file({name: one.detach().half() for name, one in learned.items()}, out)


def _model() -> Any:
    model = AutoModel.from_pretrained(BASE, add_pooling_layer=False).requires_grad_(False)
    adapt(model, RANK)
    model.heads = nn.Linear(model.config.hidden_size, sum(WIDTHS.values()))
    return model.train()


def _batches(
    examples: Sequence[Example], epochs: int, chance: random.Random
) -> Iterator[list[Example]]:
    """Sentences of about one length go together, so that little is padding."""
    variations = Variations(examples, chance)
    for _ in range(epochs):
        varied = [variations.of(example) for example in examples]
        varied.sort(key=lambda one: len(one.reading.sentence) * chance.uniform(0.8, 1.2))
        batches = [varied[start : start + BATCH] for start in range(0, len(varied), BATCH)]
        chance.shuffle(batches)
        yield from batches


def _loss(output: Tensor, tokens: Any, batch: list[Example]) -> Tensor:
    scores = dict(zip(WIDTHS, torch.split(output, list(WIDTHS.values()), dim=-1), strict=True))
    mask = tokens["attention_mask"]
    shares = (mask / mask.sum(1, keepdim=True)).unsqueeze(-1)
    act, private = ((scores[name] * shares).sum(1) for name in ("act", "private"))
    pointed = scores["seeks"] @ scores["offers"].mT / POINTER**0.5
    scores["head"] = pointed.masked_fill(mask.unsqueeze(1) == 0, -1e4)
    acts = [ACTS.index(one.reading.act) if one.whole else UNLABELLED for one in batch]
    targets = torch.tensor([_targets(one, tokens[n]) for n, one in enumerate(batch)])
    by_token = (_miss(scores[name], targets[:, n]) for n, name in enumerate(TOKEN_TARGETS))
    secrets = torch.tensor([int(one.reading.private) for one in batch])
    total = _miss(act, torch.tensor(acts)) + 2 * _miss(private, secrets)
    return (total + 0.4 * torch.stack(list(by_token)).sum()) / len(batch)


def _miss(scores: Tensor, targets: Tensor) -> Tensor:
    if scores.shape[-1] == 1:  # the odds of yes, against a zero for no
        scores = functional.pad(scores, (1, 0))
    return functional.cross_entropy(scores.flatten(0, -2), targets.flatten(), reduction="sum")


def _targets(example: Example, tokens: Any) -> list[list[int]]:
    label, begins, negated, head = ([UNLABELLED] * len(tokens.ids) for _ in TOKEN_TARGETS)
    if example.whole:
        real = [n for n, word in enumerate(tokens.word_ids) if word is not None]
        for n in real:
            label[n] = 0
        spans = example.reading.spans
        inside = [
            [n for n in real if 0 <= tokens.offsets[n][0] - span.start < len(span.text)]
            for span in spans
        ]
        for span, own in zip(spans, inside, strict=True):
            for n in own:
                label[n], begins[n] = LABELS.index(span.label), int(n == own[0])
                negated[n] = int(not span.holds)
                head[n] = 0 if span.head is None else inside[span.head][0]
    return [label, begins, negated, head]
