"""Trains the boundary trigger, an RQ-Transformer: across the tracks of a step, then along time."""

import random
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from byname.models.trigger import LAYERS, LISTEN, REACH, SPEAK, TEXT, WINDOW, Tag
from byname.trainer.tagging import UNTAGGED, Tagged

WIDTH, HEADS = 48, 4
BATCH, LENGTH = 12, 256  # stretches of a stream, and their steps
RATE = 3e-3
DECISIVE = 6  # how much more a step weighs when words arrive in it


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ask = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.out = nn.Linear(WIDTH, WIDTH)
        self.think = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH)
        )

    def forward(self, states: Tensor, bias: Tensor | None = None) -> Any:
        parts = self.ask(states).view(*states.shape[:2], 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        heard = functional.scaled_dot_product_attention(parts[0], parts[1], parts[2], bias)
        states = states + self.out(heard.transpose(1, 2).flatten(2))
        return states + self.think(states)


class _Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.listen, self.speak = nn.Linear(LISTEN, WIDTH), nn.Linear(SPEAK, WIDTH)
        self.text = nn.Sequential(nn.Dropout(0.25), nn.Linear(TEXT, WIDTH))
        self.across, self.along = _Block(), nn.ModuleList(_Block() for _ in range(LAYERS))
        # Half of the heads begin by favouring what is recent, and the rest see all of their reach.
        slopes = torch.tensor([0.5, 0.1, 0, 0])[:, None] * -torch.arange(REACH)
        self.nearness = nn.Parameter(slopes.repeat(LAYERS, 1, 1))
        self.tag = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, len(Tag)))

    def forward(self, listen: Tensor, speak: Tensor, text: Tensor) -> Any:
        steps = torch.stack([self.listen(listen), self.speak(speak), self.text(8 * text)], dim=2)
        states = self.across(steps.flatten(0, 1)).sum(1).view(len(steps), -1, WIDTH)
        back = torch.arange(steps.shape[1])[:, None] - torch.arange(steps.shape[1])
        unseen = (back < 0) | (back >= REACH)
        for block, nearness in zip(self.along, self.nearness, strict=True):
            bias = nearness[:, back.clamp(0, REACH - 1)].masked_fill(unseen, -1e4)
            states = block(states, bias[None])
        return self.tag(states)


def train_trigger(streams: Sequence[Tagged], out: Path, *, steps: int, seed: int) -> None:
    torch.manual_seed(seed)
    network, chance = _Network(), random.Random(seed)
    optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=0.05)
    for step in (progress := trange(steps, desc="Training", unit=" steps", mininterval=1)):
        optimiser.param_groups[0]["lr"] = RATE * min((step + 1) / 50, 1 - step / steps)
        batch = zip(*(_stretch(chance.choice(streams), chance) for _ in range(BATCH)), strict=True)
        listen, speak, text, tags = (torch.from_numpy(np.stack(one)) for one in batch)
        misses = functional.cross_entropy(network(listen, speak, text).mT, tags, reduction="none")
        loss = (misses * (1 + DECISIVE * listen[..., 1])).mean()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()
        progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
    window = tuple(torch.zeros(1, WINDOW, width) for width in (LISTEN, SPEAK, TEXT))
    with warnings.catch_warnings(action="ignore"):  # the newer exporter needs another package
        names = ["listen", "speak", "text"]
        torch.onnx.export(network.eval(), window, out, input_names=names, dynamo=False)


def _stretch(stream: Tagged, chance: random.Random) -> list[Any]:
    """Its first steps are only context, since what went before them is out of sight."""
    start = chance.randrange(max(len(stream.tags) - LENGTH, 1))
    whole: list[Any] = [*stream.tracks.values(), stream.tags]
    parts = [one[start : start + LENGTH] for one in whole]
    *padded, tags = (np.pad(p, [(0, LENGTH - len(p)), (0, 0)][: p.ndim]) for p in parts)
    tags[:REACH] = UNTAGGED
    return [*padded, tags]
