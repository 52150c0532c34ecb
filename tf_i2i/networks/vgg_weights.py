"""Pretrained VGG16 or VGG19 convolutions, up to the fifth block's first. Imports no TensorFlow."""

from itertools import chain

import numpy as np

from tf_i2i.errors import UserError
from tf_i2i.files import PathLike
from tf_i2i.networks.pretrained import load_tensors

Blocks = list[list[tuple[np.ndarray, np.ndarray]]]
"""For each block, the [3, 3, C, K] kernel and the bias of each convolution."""

# The place of each block's convolutions in torchvision's `features`, which timm keeps.
LAYOUTS = {
    "vgg16": ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24,)),
    "vgg19": ((0, 2), (5, 7), (10, 12, 14, 16), (19, 21, 23, 25), (28,)),
}


def load_vgg_weights(source: PathLike) -> Blocks:
    """From a hub name or a safetensors file. The tensors that it holds decide which VGG it is."""
    # The name sets only the order, so that cached weights are found without asking the hub.
    likely, other = sorted(LAYOUTS, key=lambda name: name not in str(source).lower())
    try:
        return _load(source, likely)
    except UserError as error:
        try:
            return _load(source, other)
        except UserError:
            raise error from None


def tensor_names(layout: str) -> list[str]:
    return [f"features.{place}.{part}" for place in chain(*LAYOUTS[layout]) for part in ("weight", "bias")]


def _load(source: PathLike, layout: str) -> Blocks:
    tensors = load_tensors(source, tensor_names(layout))
    channels, convolutions = 3, {}
    for place in chain(*LAYOUTS[layout]):
        kernel, bias = tensors[f"features.{place}.weight"], tensors[f"features.{place}.bias"]
        if kernel.shape != (*bias.shape, channels, 3, 3):
            raise UserError(f"{source} is no VGG: 'features.{place}.weight' has the shape {kernel.shape}")
        channels, convolutions[place] = len(bias), (kernel.transpose(2, 3, 1, 0), bias)
    return [[convolutions[place] for place in block] for block in LAYOUTS[layout]]
