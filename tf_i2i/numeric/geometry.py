"""Where a kernel is applied, and what size a layer gives."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from tf_i2i.numeric import pixels


@dataclass(frozen=True)
class Geometry:
    """Padding is per side, as in PyTorch."""

    stride: int = 1
    padding: int = 0
    reflect: bool = False
    dilation: int = 1
    upsampling: Literal["transposed", "nearest"] | None = None

    def padded(self, grid: np.ndarray) -> np.ndarray:
        margin = self.padding, self.padding
        return (
            pixels.pad(grid, margin, margin, "reflect" if self.reflect else "constant")
            if self.padding
            else grid
        )

    def for_padded_inputs(self) -> Self:
        return replace(self, padding=int(bool(self.upsampling)), reflect=False)

    def output_side(self, side: int, kernel_size: int) -> int:
        if self.upsampling:
            return 2 * side
        return (side + 2 * self.padding - self.dilation * (kernel_size - 1) - 1) // self.stride + 1


def scaled_side(side: Any, scale: float) -> Any:
    """Rounds in integers, so that Python, TensorFlow and an export all find the same size."""
    return (side * round(scale * 4096) + 2048) // 4096
