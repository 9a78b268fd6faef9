"""Trains the dialog adapter: LoRA on the reply's tokens alone, written out as llama.cpp's GGUF."""

import random
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import Any

import gguf
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm
from transformers import AutoModelForCausalLM, AutoTokenizer

from byname.errors import BynameError, first_line
from byname.models.convert_smollm import interleave
from byname.trainer.lessons import Lesson
from byname.trainer.lora import Adapted, adapt
from byname.trainer.packing import Pack, packed

RANK = 8
ADAPTED = 0.75  # of the layers, the last. The rest need no backward pass
PACK = 800  # tokens to a step
RATE = 1e-3
OPENING = 3  # a reply's first tokens choose between answering, searching and declining
OPENING_WEIGHT = 2.5
SAVE_EVERY = 25  # steps
ARCHITECTURES = {"llama": "llama", "mistral": "llama", "qwen2": "qwen2", "qwen3": "qwen3"}

Households = Generator[list[Lesson]]


class DialogTrainer:
    def __init__(self, base: str, seed: int) -> None:
        torch.manual_seed(seed)
        self._seed, gpu = seed, torch.cuda.is_available()
        self._device = "cuda" if gpu else "cpu"
        self._brief = (
            torch.cuda.is_bf16_supported() if gpu else torch.cpu._is_avx512_bf16_supported()
        )
        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(base)
            precision = torch.bfloat16 if self._brief else torch.float32
            self._model: Any = AutoModelForCausalLM.from_pretrained(base, dtype=precision)
        except (OSError, ValueError) as error:
            raise BynameError(f"Cannot load {base}: {first_line(error)}") from error
        if self._model.config.model_type not in ARCHITECTURES:
            raise BynameError(f"{base} is none of the families {', '.join(ARCHITECTURES)}.")
        layers = self._model.requires_grad_(False).model.layers
        adapt(layers[-round(ADAPTED * len(layers)) :], RANK)
        self._model.to(self._device)
        self._learned = {n: p for n, p in self._model.named_parameters() if p.requires_grad}

    def train(self, households: Households, steps: int, folder: Path) -> None:
        """The folder keeps the lessons and the progress, so an interrupted run goes on."""
        folder.mkdir(exist_ok=True)
        if not (lessons := folder / "lessons").exists():
            _save([asdict(pack) for pack in self._packs(households, steps)], lessons)
        packs, checkpoint = [Pack(**one) for one in torch.load(lessons)], folder / "progress"
        optimiser = torch.optim.AdamW(self._learned.values(), RATE, (0.9, 0.99), fused=True)
        done = 0
        if checkpoint.exists():
            saved = torch.load(checkpoint, self._device)
            self._model.load_state_dict(saved["learned"], strict=False)
            optimiser.load_state_dict(saved["optimiser"])
            done = saved["done"]
        progress = tqdm(packs[done:], "Training", steps, initial=done, unit=" steps", mininterval=1)
        for step, pack in enumerate(progress, done + 1):
            optimiser.param_groups[0]["lr"] = RATE * min(step / 20, 1 - (step - 1) / steps)
            loss = self._loss(pack)
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(self._learned.values(), 1)
            optimiser.step()
            optimiser.zero_grad()
            progress.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
            if step % SAVE_EVERY == 0 or step == steps:
                state = {"learned": self._learned, "optimiser": optimiser.state_dict()}
                _save(state | {"done": step}, checkpoint)

    def export(self, out: Path) -> None:
        config = self._model.config
        family = ARCHITECTURES[config.model_type]
        kind = next(kind for kind, name in gguf.MODEL_ARCH_NAMES.items() if name == family)
        names = gguf.get_tensor_name_map(kind, config.num_hidden_layers)
        heads = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
        writer = gguf.GGUFWriter(out, family)
        writer.add_type(gguf.GGUFType.ADAPTER)
        writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
        writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, RANK)
        for name, layer in self._model.named_modules():
            if isinstance(layer, Adapted):
                down, up = (
                    one.weight.detach().half().cpu().numpy() for one in (layer.down, layer.up)
                )
                if family == "llama" and (count := heads.get(name.rpartition(".")[2])):
                    up = interleave(up, count)
                writer.add_tensor(f"{names.get_name(name)}.weight.lora_a", down)
                writer.add_tensor(f"{names.get_name(name)}.weight.lora_b", up)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()

    def _packs(self, households: Households, steps: int) -> list[Pack]:
        with closing(households):
            packs = islice(packed(map(self._encoded, chain.from_iterable(households)), PACK), steps)
            found = list(tqdm(packs, "Lessons", steps, unit=" steps", mininterval=1))
        random.Random(self._seed).shuffle(found)
        return found

    def _encoded(self, lesson: Lesson) -> tuple[list[int], list[int]]:
        tokenizer, messages = self._tokenizer, [asdict(message) for message in lesson.prompt]
        text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        prompt, target = tokenizer([text, lesson.target], add_special_tokens=False)["input_ids"]
        return prompt, [*target, tokenizer.eos_token_id]

    def _loss(self, pack: Pack) -> Tensor:
        sees = torch.from_numpy(pack.ancestry()).to(self._device)
        places, wanted, ordinals = torch.tensor(pack.supervised, device=self._device).T
        with torch.autocast(self._device, torch.bfloat16, enabled=self._brief):
            states = self._model.model(
                input_ids=torch.tensor([pack.tokens], device=self._device),
                attention_mask=sees[None, None],
                position_ids=sees.sum(1)[None] - 1,
                use_cache=False,
            ).last_hidden_state
            scores = self._model.lm_head(states[0, places])
        weights = torch.where(ordinals < OPENING, OPENING_WEIGHT, 1.0)
        misses = functional.cross_entropy(scores.float(), wanted, reduction="none")
        return (misses * weights).sum() / weights.sum()


def _save(state: object, path: Path) -> None:
    torch.save(state, draft := path.with_suffix(".draft"))
    draft.replace(path)
