"""Folds the reader's adapter into the embedder's quantised ONNX file."""

import shutil
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

ADAPTER = Path(__file__).with_name("reader.safetensors")
LARGEST = 64  # of a weight, as in the published file: more would overflow AVX2's 16-bit sums


def product_name() -> str:
    """It changes with the adapter, so a new release never loads an old conversion."""
    return f"reader-{zlib.crc32(ADAPTER.read_bytes()):08x}"


def convert_reader(files: Mapping[str, Path], target: Path, adapter: Path = ADAPTER) -> None:
    import onnx
    from onnx.numpy_helper import from_array, to_array
    from safetensors.numpy import load_file

    learned = {name: value.astype(np.float32) for name, value in load_file(adapter).items()}
    model = onnx.load(files["onnx/model_quantized.onnx"])
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "MatMulInteger":
            layer = ".".join(node.name.split("/")[1:-1])
            weight = stored[node.input[1]]
            scale = stored[weight.name.replace("_quantized", "_scale")]
            change = learned[f"{layer}.up.weight"] @ learned[f"{layer}.down.weight"]
            merged = to_array(weight) * to_array(scale) + change.T
            step = (np.abs(merged).max(axis=0) / LARGEST).astype(np.float32)
            weight.CopyFrom(from_array(np.round(merged / step).astype(np.int8), weight.name))
            scale.CopyFrom(from_array(step, scale.name))
    target.mkdir()
    onnx.save(model, target / "model.onnx")
    shutil.copyfile(files["tokenizer.json"], target / "tokenizer.json")
    np.savez(target / "heads.npz", weight=learned["heads.weight"].T, bias=learned["heads.bias"])
