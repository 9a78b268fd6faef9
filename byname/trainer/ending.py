"""Trains the head that tells a whole sentence from the start of one."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional
from tqdm import tqdm

from byname.models.embedder import Encoder
from byname.models.ending import features

WIDTH, BATCH, EPOCHS = 128, 256, 12


def cut_and_whole(sentences: Sequence[str], seed: int) -> Iterator[tuple[str, bool]]:
    """Each sentence whole and cut short, now and then after another."""
    chance = random.Random(seed)
    for sentence in sentences:
        said, before = sentence.split(), chance.choice(sentences) * (chance.random() < 0.2)
        yield f"{before} {sentence}", True
        if said[1:]:
            yield f"{before} {' '.join(said[: chance.randrange(1, len(said))])}", False


def train_ending(
    examples: Sequence[tuple[str, bool]], encoder: Encoder, out: Path, seed: int
) -> None:
    torch.manual_seed(seed)
    read = [features(encoder, text) for text, _ in tqdm(examples, "Reading", mininterval=1)]
    inputs = torch.from_numpy(np.stack(read))
    wanted = torch.tensor([whole for _, whole in examples], dtype=torch.float32)
    head = nn.Sequential(
        nn.Linear(inputs.shape[1], WIDTH), nn.ReLU(), nn.Dropout(0.3), nn.Linear(WIDTH, 1)
    )
    batches = [
        one for _ in range(EPOCHS) for one in torch.split(torch.randperm(len(inputs)), BATCH)
    ]
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    for step, batch in enumerate(tqdm(batches, "Training", unit=" steps", mininterval=1)):
        optimiser.param_groups[0]["lr"] = 2e-3 * (1 - step / len(batches))
        scores = head(functional.dropout(inputs[batch], 0.1))[:, 0]
        torch.autograd.backward(functional.binary_cross_entropy_with_logits(scores, wanted[batch]))
        optimiser.step()
        optimiser.zero_grad()
    save_file(head.state_dict(), out)
