"""Inception v3 as a frozen feature extractor, in the layout of torchvision and timm.

TensorFlow is imported by the first forward pass, so that missing weights are reported at once and
scores whose features are all cached never wait for it.
"""

import functools
import hashlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tf_i2i.files import PathLike
from tf_i2i.networks.pretrained import load_tensors

DEFAULT_WEIGHTS = "timm/inception_v3.tv_in1k"
INPUT_SIDE = 299
FEATURE_COUNT = 2048
NORM_EPSILON = 1e-3
TENSORS = ("conv.weight", "bn.weight", "bn.bias", "bn.running_mean", "bn.running_var")


class Convolution(NamedTuple):
    """A convolution, batch norm and ReLU. The weights give the kernel's size and the channels."""

    name: str
    stride: int = 1
    padding: str = "SAME"


# A layer is a Convolution, a 3x3 pool, a list (one after another) or a tuple (side by side, concatenated).
Layer = Convolution | str | list | tuple
MAX_POOL, AVERAGE_POOL = "max", "average"


def _chain(name: str, length: int, *, halve: bool = False) -> list[Layer]:
    """The convolutions name_1 to name_length; with `halve`, the last has stride 2 and no padding."""
    names = [f"{name}_{index + 1}" for index in range(length)]
    return [*map(Convolution, names[:-1]), _halving(names[-1]) if halve else Convolution(names[-1])]


def _halving(name: str) -> Convolution:
    return Convolution(name, 2, "VALID")


def _fork(name: str) -> Layer:
    return (Convolution(f"{name}a"), Convolution(f"{name}b"))


def _mixed(block: str, *branches: Layer) -> Layer:
    """A block that keeps its input's size: a 1x1 branch, the given ones and a pooled one."""
    return (Convolution(f"{block}.branch1x1"), *branches, [AVERAGE_POOL, Convolution(f"{block}.branch_pool")])


STEM: list[Layer] = [
    _halving("Conv2d_1a_3x3"),
    Convolution("Conv2d_2a_3x3", padding="VALID"),
    Convolution("Conv2d_2b_3x3"),
]
WHOLE: list[Layer] = [
    *STEM,
    MAX_POOL,
    Convolution("Conv2d_3b_1x1"),
    Convolution("Conv2d_4a_3x3", padding="VALID"),
    MAX_POOL,
    *(
        _mixed(block, _chain(f"{block}.branch5x5", 2), _chain(f"{block}.branch3x3dbl", 3))
        for block in ("Mixed_5b", "Mixed_5c", "Mixed_5d")
    ),
    (_halving("Mixed_6a.branch3x3"), _chain("Mixed_6a.branch3x3dbl", 3, halve=True), MAX_POOL),
    *(
        _mixed(block, _chain(f"{block}.branch7x7", 3), _chain(f"{block}.branch7x7dbl", 5))
        for block in ("Mixed_6b", "Mixed_6c", "Mixed_6d", "Mixed_6e")
    ),
    (_chain("Mixed_7a.branch3x3", 2, halve=True), _chain("Mixed_7a.branch7x7x3", 4, halve=True), MAX_POOL),
    *(
        _mixed(
            block,
            [*_chain(f"{block}.branch3x3", 1), _fork(f"{block}.branch3x3_2")],
            [*_chain(f"{block}.branch3x3dbl", 2), _fork(f"{block}.branch3x3dbl_3")],
        )
        for block in ("Mixed_7b", "Mixed_7c")
    ),
]


class Inception:
    """Maps float32 [N, H, W, 3] in [-1, 1] to the last feature map: 2,048 channels, or the stem's 64.

    `weights` is a hub name or a safetensors file, and `digest` is the SHA-256 of the tensors in use.
    """

    def __init__(self, weights: PathLike = DEFAULT_WEIGHTS, *, stem_only: bool = False) -> None:
        self.stem_only = stem_only
        self._layers = STEM if stem_only else WHOLE
        names = list(_convolution_names(self._layers))
        tensors = load_tensors(weights, [f"{name}.{tensor}" for name in names for tensor in TENSORS])
        digest = hashlib.sha256()
        for name in sorted(tensors):
            digest.update(tensors[name].data)
        self.digest = digest.hexdigest()
        self._folded = {name: _fold(*(tensors[f"{name}.{tensor}"] for tensor in TENSORS)) for name in names}

    def __call__(self, images: np.ndarray) -> np.ndarray:
        return self._forward(images).numpy()

    @functools.cached_property
    def _forward(self) -> Callable:
        import tensorflow as tf

        # Captured tensors stay out of the graph, where constants would be copied by every optimising pass.
        folded = tf.nest.map_structure(tf.constant, self._folded)

        def apply(layer: Layer, x: Any) -> Any:
            if isinstance(layer, Convolution):
                kernel, bias = folded[layer.name]
                return tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, kernel, layer.stride, layer.padding), bias))
            if isinstance(layer, list):
                return functools.reduce(lambda value, step: apply(step, value), layer, x)
            if isinstance(layer, tuple):
                return tf.concat([apply(branch, x) for branch in layer], axis=-1)
            if layer == MAX_POOL:
                return tf.nn.max_pool2d(x, 3, 2, "VALID")
            # These weights were trained with the padding counted in the average; "SAME" leaves it out.
            return tf.nn.avg_pool2d(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 3, 1, "VALID")

        # XLA is no faster on this network, and would compile again for each size that the stem is given.
        return tf.function(
            lambda images: apply(self._layers, images),
            input_signature=[tf.TensorSpec([None, None, None, 3])],
            autograph=False,
        )


def _convolution_names(layer: Layer) -> Iterator[str]:
    if isinstance(layer, Convolution):
        yield layer.name
    elif not isinstance(layer, str):
        for part in layer:
            yield from _convolution_names(part)


def _fold(
    kernel: np.ndarray, gamma: np.ndarray, beta: np.ndarray, mean: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The [H, W, in, out] kernel and the bias that equal an [out, in, H, W] kernel and its batch norm."""
    scale = gamma / np.sqrt(variance + NORM_EPSILON)
    return np.multiply(kernel.transpose(2, 3, 1, 0), scale, order="C"), beta - mean * scale
