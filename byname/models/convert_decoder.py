"""SmolLM2's Q8_0 GGUF file as an ONNX graph, with the very same quantised weights."""

from pathlib import Path
from typing import Any

import numpy as np

from byname.models.adapter import merge

BLOCK = 32  # weights that share a scale
RUNTIME = "com.microsoft"  # ONNX Runtime's own operators


def convert_decoder(base: Path, adapter: Path | None, target: Path) -> None:
    import gguf
    import onnx

    if adapter:
        merge(base, adapter, base := target.with_name(base.name))
    source = gguf.GGUFReader(base)
    about = {name: field.contents() for name, field in source.fields.items()}
    tensors = {one.name.removesuffix(".weight"): one for one in source.tensors}
    target.mkdir()
    model = _Graph(about, {name: one.data for name, one in tensors.items()}).model()
    onnx.save(model, target / "model.onnx", save_as_external_data=True, location="weights")
    embeddings = gguf.dequantize(tensors["token_embd"].data, tensors["token_embd"].tensor_type)
    np.save(target / "embeddings.npy", embeddings.astype(np.float16))
    _tokenizer(about).save(str(target / "tokenizer.json"))
    (target / "template.jinja").write_text(about["tokenizer.chat_template"], encoding="utf-8")


class _Graph:
    """Takes the new tokens' embeddings and each layer's cache, and scores the next token."""

    def __init__(self, about: dict[str, Any], tensors: dict[str, Any]) -> None:
        self._about = {name.removeprefix("llama."): value for name, value in about.items()}
        self._tensors, self._nodes, self._constants = tensors, list[Any](), list[Any]()

    def model(self) -> Any:
        from onnx import TensorProto, helper

        about, real, whole = self._about, TensorProto.FLOAT, TensorProto.INT32
        width, heads = about["embedding_length"], about["attention.head_count"]
        rates = about["rope.freq_base"] ** -np.linspace(0, 1, width // heads // 2, endpoint=False)
        angles = np.outer(np.arange(about["context_length"]), rates)
        rotations = [self._constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]
        states = "states"
        for layer in range(about["block_count"]):
            states = self._layer(layer, states, rotations)
        last = self._add("Gather", states, "scored", axis=1)
        scores = self._linear(self._norm(last, "output_norm"), "token_embd")

        typed = helper.make_tensor_value_info
        shape = [1, about["attention.head_count_kv"], "context", width // heads]
        caches = [f"{kind}{n}" for n in range(about["block_count"]) for kind in "kv"]
        inputs = [
            *(typed(name, real, shape) for name in caches),
            typed("states", real, [1, "new", width]),
            typed("last", whole, [1]),
            typed("length", whole, []),
            typed("scored", whole, ["rows"]),
        ]
        outputs = [typed(scores, real, None), *(typed(f"{name}'", real, shape) for name in caches)]
        graph = helper.make_graph(self._nodes, "decoder", inputs, outputs, self._constants)
        sets = [helper.make_opsetid("", 21), helper.make_opsetid(RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=sets, ir_version=10)

    def _layer(self, number: int, states: str, rotations: list[str]) -> str:
        block, caches = f"blk.{number}.", [f"k{number}", f"v{number}"]
        normed = self._norm(states, f"{block}attn_norm")
        packed = self._linear(normed, *(f"{block}attn_{part}" for part in "qkv"))
        attended = self._add(
            "GroupQueryAttention",
            *(packed, "", "", *caches, "last", "length", *rotations),
            domain=RUNTIME,
            num_heads=self._about["attention.head_count"],
            kv_num_heads=self._about["attention.head_count_kv"],
            do_rotary=1,
            rotary_interleaved=1,
        )
        self._nodes[-1].output.extend(f"{name}'" for name in caches)
        states = self._add("Add", states, self._linear(attended, f"{block}attn_output"))
        normed = self._norm(states, f"{block}ffn_norm")
        gate, up = (self._linear(normed, f"{block}ffn_{part}") for part in ("gate", "up"))
        gated = self._add("Mul", self._add("QuickGelu", gate, domain=RUNTIME, alpha=1.0), up)
        return self._add("Add", states, self._linear(gated, f"{block}ffn_down"))

    def _norm(self, states: str, name: str) -> str:
        epsilon = self._about["attention.layer_norm_rms_epsilon"]
        gains = self._constant(self._tensors[name])
        return self._add("SimplifiedLayerNormalization", states, gains, epsilon=epsilon)

    def _linear(self, states: str, *names: str) -> str:
        """A Q8_0 block is a half-precision scale and signed bytes. These bytes centre on 128."""
        rows = np.concatenate([self._tensors[name] for name in names])
        blocks = rows.reshape(len(rows), -1, 2 + BLOCK)
        scales = blocks[..., :2].copy().view(np.float16).astype(np.float32).ravel()
        return self._add(
            "MatMulNBits",
            *(states, self._constant(blocks[..., 2:] ^ 128), self._constant(scales)),
            domain=RUNTIME,
            K=blocks.shape[1] * BLOCK,
            N=len(rows),
            bits=8,
            block_size=BLOCK,
            accuracy_level=4,  # the states are quantised too, block by block, as in llama.cpp
        )

    def _constant(self, array: Any) -> str:
        from onnx.numpy_helper import from_array

        self._constants.append(from_array(array, name := f"constant {len(self._constants)}"))
        return name

    def _add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        from onnx.helper import make_node

        output = f"{operator} {len(self._nodes)}"
        self._nodes.append(make_node(operator, inputs, [output], **attributes))
        return output


def _tokenizer(about: dict[str, Any]) -> Any:
    from gguf import TokenType
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    tokens, kinds, merges = (
        about[f"tokenizer.ggml.{n}"] for n in ("tokens", "token_type", "merges")
    )
    vocabulary = {token: number for number, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [tuple(pair.split(" ")) for pair in merges]))
    digits = pre_tokenizers.Digits(individual_digits=True)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [digits, pre_tokenizers.ByteLevel(add_prefix_space=False)]
    )
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([t for t in tokens if kinds[vocabulary[t]] == TokenType.CONTROL])
    return tokenizer
