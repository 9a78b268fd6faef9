"""Folds a LoRA adapter into a GGUF model. Run beside the model, it would slow every token."""

import shutil
import zlib
from pathlib import Path

import numpy as np

from byname.errors import BynameError

SHIPPED = {"SmolLM2-360M-Instruct": Path(__file__).with_name("SmolLM2-360M-Instruct.lora.gguf")}


def product_name(base: Path, adapter: Path | None) -> str:
    """It changes with either of them, so a new one never loads an old merger."""
    if adapter and not adapter.is_file():
        raise BynameError(f"Bad setting models.adapter: there is no file {adapter}.")
    stat, learned = base.stat(), adapter.read_bytes() if adapter else b""
    mark = zlib.crc32(learned, zlib.crc32(f"{stat.st_size} {stat.st_mtime}".encode()))
    return f"{base.stem}-{mark:08x}"


def merge(base: Path, adapter: Path, target: Path) -> None:
    import gguf

    lora = gguf.GGUFReader(adapter)
    learned = {one.name: gguf.dequantize(one.data, one.tensor_type) for one in lora.tensors}
    if not (alpha := lora.get_field(gguf.Keys.Adapter.LORA_ALPHA)):
        raise BynameError(f"{adapter} is not a LoRA adapter.")
    model = gguf.GGUFReader(shutil.copyfile(base, target), "r+")
    for tensor in (one for one in model.tensors if f"{one.name}.lora_a" in learned):
        down, up = (learned.pop(f"{tensor.name}.lora_{side}") for side in "ab")
        weights = gguf.dequantize(tensor.data, tensor.tensor_type)
        if weights.shape != (len(up), down.shape[1]):
            raise BynameError(f"{adapter} was trained for another model than {base.name}.")
        weights = weights + np.float32(alpha.contents() / len(down)) * up @ down
        try:
            tensor.data[...] = gguf.quantize(weights, tensor.tensor_type)
        except NotImplementedError as error:
            raise BynameError(f"An adapter needs {base.name} as Q8_0, Q4_0 or F16.") from error
    if learned:
        raise BynameError(f"{adapter} was trained for another model than {base.name}.")
    model.data.flush()
