"""Trains the judge: a low-rank adapter on a cross-encoder that already ranks passages."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional
from tqdm import tqdm
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from byname.models.catalogue import CROSS_ENCODER
from byname.models.judge import LONGEST, Bearing
from byname.trainer.lora import adapt
from byname.trainer.oracle import Ruling

RANK = 16
BATCH = 48
RATE = 1e-3


def train_judge(rulings: Sequence[Ruling], out: Path, *, seed: int) -> None:
    """In one pass, since a second would learn the topics by heart."""
    torch.manual_seed(seed)
    chance = random.Random(seed)
    tokenizer, model = AutoTokenizer.from_pretrained(CROSS_ENCODER[0]), _model()
    learned = {name: one for name, one in model.named_parameters() if one.requires_grad}
    optimiser = torch.optim.AdamW(learned.values(), RATE, weight_decay=0.05, fused=True)
    rulings = [
        *rulings,
        *(one for one in rulings if one.bearing is Bearing.LEADS),
    ]  # few as they are
    rulings = sorted(rulings, key=lambda r: len(r.question + r.sentence) * chance.uniform(0.9, 1.1))
    batches = [rulings[start : start + BATCH] for start in range(0, len(rulings), BATCH)]
    chance.shuffle(batches)
    for step, batch in enumerate(
        progress := tqdm(batches, "Training", unit=" steps", mininterval=1)
    ):
        optimiser.param_groups[0]["lr"] = RATE * min((step + 1) / 30, 1 - step / len(batches))
        pairs = [(one.question, one.sentence) for one in batch]
        tokens = tokenizer(pairs, padding=True, truncation=True, max_length=LONGEST)
        with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
            scores = model.heads(model(**tokens.convert_to_tensors("pt")).pooler_output)
        loss = functional.cross_entropy(scores.float(), torch.tensor([r.bearing for r in batch]))
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(learned.values(), 1)
        optimiser.step()
        optimiser.zero_grad()
        progress.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
    save_file({name: one.detach().half() for name, one in learned.items()}, out)


def _model() -> Any:
    """At first, it takes whatever the base would rank high for an answer."""
    ranker = AutoModelForSequenceClassification.from_pretrained(CROSS_ENCODER[0])
    model = ranker.bert.requires_grad_(False)
    adapt(model, RANK)
    model.heads = nn.Linear(model.config.hidden_size, len(Bearing))
    with torch.no_grad():
        model.heads.weight.zero_()[Bearing.ANSWERS :] = ranker.classifier.weight[0] / 2
        model.heads.bias.copy_(torch.tensor([0, 1, -0.5]))
    return model.eval()  # dropout would double the time
