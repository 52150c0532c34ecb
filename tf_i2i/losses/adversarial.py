"""Least-squares and Wasserstein losses on maps of patch scores."""

from collections.abc import Callable

import tensorflow as tf


def least_squares(scores: tf.Tensor | list[tf.Tensor], target: float) -> tf.Tensor:
    """The mean squared distance from `target`, summed over scales if there are several."""
    return tf.add_n([tf.reduce_mean(tf.square(scale - target)) for scale in tf.nest.flatten(scores)])


def gradient_penalty(critic: Callable[[tf.Tensor], tf.Tensor], images: tf.Tensor) -> tf.Tensor:
    """The mean of (|gradient| - 1)², the norm taken over each pixel's channels as in SinGAN."""
    with tf.GradientTape() as tape:
        tape.watch(images)
        scores = critic(images)
    gradient = tf.cast(tape.gradient(scores, images), tf.float32)
    return tf.reduce_mean(tf.square(tf.sqrt(tf.reduce_sum(tf.square(gradient), axis=-1) + 1e-12) - 1))
