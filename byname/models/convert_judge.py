"""A BERT cross-encoder's safetensors, with the judge's adapter folded in, for CTranslate2."""

import json
import shutil
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

ADAPTER = Path(__file__).with_name("judge.safetensors")


def product_name() -> str:
    """It changes with the adapter, so a new release never loads an old conversion."""
    return f"judge-{zlib.crc32(ADAPTER.read_bytes()):08x}"


def convert_judge(files: Mapping[str, Path], target: Path, adapter: Path = ADAPTER) -> None:
    from ctranslate2 import specs
    from safetensors.numpy import load_file

    config, published = json.loads(files["config.json"].read_bytes()), files["model.safetensors"]
    weights = {name.removeprefix("bert."): one for name, one in load_file(published).items()}
    learned = {name: one.astype(np.float32) for name, one in load_file(adapter).items()}

    def linear(spec: Any, *names: str) -> None:
        changes = (learned[f"{name}.up.weight"] @ learned[f"{name}.down.weight"] for name in names)
        spec.weight = np.vstack([weights[f"{name}.weight"] for name in names]) + np.vstack(
            [*changes]
        )
        spec.bias = np.concatenate([weights[f"{name}.bias"] for name in names])

    def norm(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = (weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))

    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=specs.EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    for table, kind in zip(encoder.embeddings, ("word", "token_type"), strict=True):
        table.weight = weights[f"embeddings.{kind}_embeddings.weight"]
    encoder.position_encodings.encodings = weights["embeddings.position_embeddings.weight"]
    norm(encoder.layernorm_embedding, "embeddings")
    for number, layer in enumerate(encoder.layer):
        name, attention = f"encoder.layer.{number}", layer.self_attention
        asking = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        linear(attention.linear[0], *asking)
        linear(attention.linear[1], f"{name}.attention.output.dense")
        norm(attention.layer_norm, f"{name}.attention.output")
        linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{name}.output.dense")
        norm(layer.ffn.layer_norm, f"{name}.output")
    model = specs.TransformerEncoderModelSpec(encoder, pooling_layer=True)
    linear(model.pooler_dense, "pooler.dense")
    vocabulary = json.loads(files["tokenizer.json"].read_bytes())["model"]["vocab"]
    model.register_vocabulary(sorted(vocabulary, key=vocabulary.get))
    model.config.unk_token, model.config.layer_norm_epsilon = "[UNK]", config["layer_norm_eps"]
    model.validate()
    model.optimize(quantization="int8")
    target.mkdir()
    model.save(str(target))
    shutil.copyfile(files["tokenizer.json"], target / "tokenizer.json")
    np.savez(target / "heads.npz", weight=learned["heads.weight"].T, bias=learned["heads.bias"])
