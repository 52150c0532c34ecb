"""Keras layers for [N, H, W, C] tensors, usable and saveable in any model."""

from tf_i2i.layers.blocks import Block, ConvBlock, DenseModule, ResidualBlock
from tf_i2i.layers.convolution import Convolution
from tf_i2i.layers.normalization import AdaLIN, InstanceNormalization, LayerNormalization, Normalization
from tf_i2i.layers.resizing import Resize
from tf_i2i.layers.spectral import SpectralNormalization
from tf_i2i.layers.statistics import statistics_from

__all__ = [
    "AdaLIN",
    "Block",
    "ConvBlock",
    "Convolution",
    "DenseModule",
    "InstanceNormalization",
    "LayerNormalization",
    "Normalization",
    "ResidualBlock",
    "Resize",
    "SpectralNormalization",
    "statistics_from",
]
