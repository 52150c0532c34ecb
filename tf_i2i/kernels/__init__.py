"""How convolution, normalisation, activation and resizing are computed: plainly, or in faster forms."""

from tf_i2i.kernels.activation import rectify
from tf_i2i.kernels.convolution import convolve
from tf_i2i.kernels.forms import compiled, fused, fuses
from tf_i2i.kernels.geometry import Geometry
from tf_i2i.kernels.normalization import channel_mean, inverse_deviation, moments, normalize
from tf_i2i.kernels.resizing import resize_bilinear

__all__ = [
    "Geometry",
    "channel_mean",
    "compiled",
    "convolve",
    "fused",
    "fuses",
    "inverse_deviation",
    "moments",
    "normalize",
    "rectify",
    "resize_bilinear",
]
