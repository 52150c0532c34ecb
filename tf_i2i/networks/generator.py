"""What the translator and the exporters may assume about a network."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from tf_i2i.layers import Block, Convolution, InstanceNormalization
from tf_i2i.layers.blocks import unrecorded


class Network(keras.Model):
    """A model whose layers build themselves in the first call."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        # keras.Model drops the arguments here, and `get_config` would then report the defaults.
        return super(keras.Model, cls).__new__(cls, *args, **kwargs)

    def build(self, images_shape: Any) -> None:
        pass

    def build_from_config(self, config: dict[str, Any]) -> None:
        # Keras loads nothing into a layer that has no weights yet, and does not say so.
        self.create_weights(*config.get("shapes_dict", config).values())

    def load_weights(self, *args: Any, **kwargs: Any) -> None:
        if not self.weights:
            raise ValueError(f"{self.name} has no weights yet: call it, or its create_weights(), first")
        super().load_weights(*args, **kwargs)

    def create_weights(self, *shapes: tuple[int, ...]) -> Self:
        """Builds every layer for inputs of these shapes; nothing is computed."""
        self._build_for(shapes or ((1, 32, 32, 3),))
        return self

    def _build_for(self, shapes: Sequence[tuple[int, ...]]) -> None:
        if tf.distribute.has_strategy():  # Mirrored variables cannot be made in a trace.
            self(*map(tf.zeros, shapes))
        else:
            inputs = map(tf.TensorSpec, shapes)
            tf.function(lambda *tensors: self(*tensors), autograph=False).get_concrete_function(*inputs)

    def reinitialize(self, random: np.random.Generator) -> None:
        """Starts afresh a network of convolutions and affine norms."""
        for layer in self._flatten_layers():
            if isinstance(layer, Convolution):
                layer.set_weights(
                    [random.normal(0, layer.first_deviation, layer.kernel.shape), np.zeros(layer.filters)]
                )
            elif isinstance(layer, InstanceNormalization):
                layer.set_weights([np.ones(layer.gamma.shape), np.zeros(layer.beta.shape)])


class Assembly(Network):
    """A network whose `call` uses only `tf_i2i.layers` and `keras.ops`, so it runs on symbolic tensors."""

    compute_output_spec = Block.compute_output_spec

    def _build_for(self, shapes: Sequence[tuple[int, ...]]) -> None:
        with unrecorded(self):
            self(*map(keras.KerasTensor, shapes))


class Generator(Assembly):
    """Maps [N, H, W, 3] in [-1, 1] to the same, with a second input [N, style_size] if that is not 0.

    H and W must be multiples of `size_multiple`, and at least `smallest_side`.
    """

    size_multiple = 4
    smallest_side = 8
    style_size = 0
    widening = 1
    """The widest features at the picture's own scale, as a multiple of the first layer's."""
