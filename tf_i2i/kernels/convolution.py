"""Convolution: by the plain operators, or by the compiled loops."""

import tensorflow as tf

from tf_i2i.kernels import portable
from tf_i2i.kernels.activation import rectify
from tf_i2i.kernels.forms import runs_loops
from tf_i2i.numeric.geometry import Geometry


def convolve(
    images: tf.Tensor,
    kernel: tf.Tensor,
    geometry: Geometry,
    bias: tf.Tensor | None = None,
    slope: float | None = None,
) -> tf.Tensor:
    """[N, H, W, C] with a [k, k, C, K] kernel ([k, k, K, C] if transposed), and then `rectify`."""
    if form := portable.active.get():
        return rectify(form.convolve(images, kernel, bias, geometry), slope)
    if runs_loops(images):
        from tf_i2i.kernels import tiled  # Importing Numba takes half a second.

        return tiled.convolve(images, kernel, geometry, bias, slope)
    outputs = _plain(images, kernel, geometry)
    return rectify(outputs if bias is None else outputs + bias, slope)


def sizes(tensor: tf.Tensor) -> list[int | tf.Tensor]:
    """Each dimension as an int where it is known, so that static graphs hold no shape arithmetic."""
    return [tf.shape(tensor)[axis] if size is None else size for axis, size in enumerate(tensor.shape)]


def _plain(images: tf.Tensor, kernel: tf.Tensor, geometry: Geometry) -> tf.Tensor:
    if geometry.upsampling == "transposed":
        batch, height, width, _ = sizes(images)
        full = [batch, 2 * height + 1, 2 * width + 1, kernel.shape[2]]
        return tf.nn.conv2d_transpose(images, kernel, full, 2, "VALID")[:, 1:, 1:]
    if geometry.upsampling == "nearest":
        images = tf.nn.depth_to_space(tf.concat([images] * 4, axis=-1), 2)
    if geometry.padding:
        margin = [geometry.padding] * 2
        images = tf.pad(
            images, [[0, 0], margin, margin, [0, 0]], "REFLECT" if geometry.reflect else "CONSTANT"
        )
    if geometry.dilation > 1:  # conv2d's own dilation has no gradient on a CPU.
        outputs = tf.nn.atrous_conv2d(images, kernel, geometry.dilation, "VALID")
        return outputs[:, :: geometry.stride, :: geometry.stride]
    return tf.nn.conv2d(images, kernel, geometry.stride, "VALID")
