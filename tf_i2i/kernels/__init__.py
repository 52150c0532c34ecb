"""How convolution, normalisation, activation and resizing are computed: plainly, or in faster forms."""

from tf_i2i.kernels.activation import rectify
from tf_i2i.kernels.convolution import convolve
from tf_i2i.kernels.forms import compiled, fused, fuses
from tf_i2i.kernels.normalization import arithmetic, moments, normalize
from tf_i2i.kernels.resizing import resize_bilinear
from tf_i2i.numeric.geometry import Geometry

__all__ = [
    "Geometry",
    "arithmetic",
    "compiled",
    "convolve",
    "fused",
    "fuses",
    "moments",
    "normalize",
    "rectify",
    "resize_bilinear",
]
