"""SmolLM2's safetensors as a Q8_0 GGUF file, without torch."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np


def convert_smollm(files: Mapping[str, Path], target: Path) -> None:
    import gguf
    import ml_dtypes  # noqa: F401  (teaches NumPy the bfloat16 that the weights are stored in)
    from safetensors import safe_open
    from tqdm import tqdm

    config = json.loads(files["config.json"].read_bytes())
    writer = gguf.GGUFWriter(target, "llama", use_temp_file=True)
    _describe_model(writer, config)
    _describe_tokenizer(writer, config, files)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    q8 = gguf.GGMLQuantizationType.Q8_0
    with safe_open(files["model.safetensors"], "numpy") as tensors:
        for name in tqdm(tensors.keys(), desc=target.name, unit=" tensors", leave=False):
            tensor = tensors.get_tensor(name).astype(np.float32)
            if count := heads.get(name.split(".")[-2]):
                tensor = interleave(tensor, count)
            renamed = str(names.get_name(name, try_suffixes=(".weight",)))
            if tensor.ndim == 1:
                writer.add_tensor(renamed, tensor)
            else:
                writer.add_tensor(renamed, gguf.quantize(tensor, q8), raw_dtype=q8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def interleave(weight: Any, heads: int) -> Any:
    """llama.cpp rotates neighbouring rows of a head, where Transformers rotates its two halves."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def _describe_model(writer: Any, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _describe_tokenizer(writer: Any, config: dict[str, Any], files: Mapping[str, Path]) -> None:
    from gguf import TokenType

    tokenizer = json.loads(files["tokenizer.json"].read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [TokenType.CONTROL if t in special else TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    template = json.loads(files["tokenizer_config.json"].read_bytes())["chat_template"]
    writer.add_chat_template(template)
