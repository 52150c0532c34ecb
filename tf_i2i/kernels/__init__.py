"""How convolution, normalisation and resizing are computed: plain operators, or exact and faster forms."""

from tf_i2i.kernels.convolution import Geometry, convolve
from tf_i2i.kernels.forms import compiled, fused, fuses
from tf_i2i.kernels.normalization import moments, normalize
from tf_i2i.kernels.resizing import resize_bilinear

__all__ = ["Geometry", "compiled", "convolve", "fused", "fuses", "moments", "normalize", "resize_bilinear"]
