"""Where a kernel is applied, and what size a layer gives."""

from dataclasses import dataclass
from typing import Any, Literal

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

    @property
    def step(self) -> float:
        """Inputs for each output, along a side."""
        return 0.5 if self.upsampling else self.stride

    @property
    def margins(self) -> tuple[int, int]:
        """The padding before and after the inputs, as they are before any upsampling."""
        return (0, 1) if self.upsampling == "transposed" else (self.padding, self.padding)

    def padded(self, grid: np.ndarray) -> np.ndarray:
        """Along every axis but the first."""
        margins = [self.margins] * (grid.ndim - 1)
        if not self.reflect or self.upsampling == "transposed":
            return pixels.pad(grid, margins)
        # Mirroring an enlarged map repeats the edge of the small one.
        return pixels.pad(grid, margins, "edge" if self.upsampling else "reflect")

    def window_side(self, outputs: int, kernel_size: int) -> int:
        """How many padded inputs give so many outputs, which for upsampling are an even number."""
        if self.upsampling:
            return outputs // 2 + sum(self.margins)
        return (outputs - 1) * self.stride + self.dilation * (kernel_size - 1) + 1

    def output_side(self, side: int, kernel_size: int) -> int:
        if self.upsampling:
            return 2 * side
        return (side + 2 * self.padding - self.dilation * (kernel_size - 1) - 1) // self.stride + 1


def scaled_side(side: Any, scale: float) -> Any:
    """Rounds in integers, so that Python, TensorFlow and an export all find the same size."""
    return (side * round(scale * 4096) + 2048) // 4096
