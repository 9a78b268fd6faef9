"""Whisper's safetensors as an int8 CTranslate2 folder, without torch."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

TONE_LAYERS = 3  # later ones keep the words, and let go of how they were said


def convert_whisper(files: Mapping[str, Path], target: Path) -> None:
    from tokenizers import Tokenizer

    config = json.loads(files["config.json"].read_bytes())
    generation = json.loads(files["generation_config.json"].read_bytes())
    tokenizer = Tokenizer.from_file(str(files["tokenizer.json"]))
    vocabulary = [str(tokenizer.id_to_token(i)) for i in range(config["vocab_size"])]
    spec = _specification(files, config, vocabulary)
    spec.register_file(str(files["tokenizer.json"]), "tokenizer.json")
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())
    _save(spec, target)


def convert_tone_encoder(files: Mapping[str, Path], target: Path) -> None:
    """The encoder's first layers. CTranslate2 insists on a decoder, so it gets the least one."""
    config = json.loads(files["config.json"].read_bytes())
    config |= {"encoder_layers": TONE_LAYERS, "decoder_layers": 1}
    _save(_specification(files, config, ["<|endoftext|>", "<|startoftranscript|>"]), target)


def _specification(files: Mapping[str, Path], config: dict[str, Any], vocabulary: list[str]) -> Any:
    from ctranslate2.specs import WhisperSpec
    from safetensors.numpy import load_file

    weights = _Weights(load_file(files["model.safetensors"]))
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    weights.linear(spec.encoder.conv1, "encoder.conv1")
    weights.linear(spec.encoder.conv2, "encoder.conv2")
    weights.stack(spec.encoder, "encoder")
    weights.stack(spec.decoder, "decoder")
    spec.decoder.embeddings.weight = weights["decoder.embed_tokens.weight"][: len(vocabulary)]
    spec.decoder.projection.weight = spec.decoder.embeddings.weight
    spec.register_vocabulary(vocabulary)
    return spec


def _save(spec: Any, target: Path) -> None:
    spec.validate()
    spec.optimize(quantization="int8")
    target.mkdir()
    spec.save(str(target))


class _Weights:
    """Copies tensors from their published names into a specification's layers."""

    def __init__(self, tensors: Mapping[str, Any]) -> None:
        self._tensors = tensors

    def __getitem__(self, name: str) -> Any:
        return self._tensors[f"model.{name}"].astype(np.float32)

    def linear(self, spec: Any, *names: str) -> None:
        """Several names make one fused layer. Keys have no bias, which is a bias of zero."""
        parts = [self[f"{name}.weight"] for name in names]
        biases = [
            np.zeros(len(part), np.float32) if name.endswith("k_proj") else self[f"{name}.bias"]
            for name, part in zip(names, parts, strict=True)
        ]
        spec.weight, spec.bias = np.concatenate(parts), np.concatenate(biases)

    def norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self[f"{name}.weight"], self[f"{name}.bias"]

    def attention(self, spec: Any, name: str, *groups: str) -> None:
        self.norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, group in zip(spec.linear, groups, strict=False):
            self.linear(linear, *(f"{name}.{letter}_proj" for letter in group))
        self.linear(spec.linear[-1], f"{name}.out_proj")

    def stack(self, spec: Any, side: str) -> None:
        spec.position_encodings.encodings = self[f"{side}.embed_positions.weight"]
        self.norm(spec.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(spec.layer):
            name = f"{side}.layers.{number}"
            self.attention(layer.self_attention, f"{name}.self_attn", "qkv")
            if side == "decoder":
                self.attention(layer.attention, f"{name}.encoder_attn", "q", "kv")
            self.norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            self.linear(layer.ffn.linear_0, f"{name}.fc1")
            self.linear(layer.ffn.linear_1, f"{name}.fc2")
