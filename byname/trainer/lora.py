"""Low-rank adapters: a frozen layer, and beside it two thin ones that learn."""

from typing import Any

from torch import Tensor, nn


class Adapted(nn.Module):
    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Linear(base.in_features, rank, bias=False)
        self.up = nn.Linear(rank, base.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, inputs: Tensor) -> Any:
        return self.base(inputs) + self.up(self.down(inputs))


def adapt(model: nn.Module, rank: int) -> None:
    """Every linear layer within it."""
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, Adapted(child, rank))
