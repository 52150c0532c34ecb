"""The groups of layers that the networks repeat."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import keras
import tensorflow as tf
from keras import ops

from tf_i2i.kernels import fuses, rectify
from tf_i2i.layers.convolution import Convolution
from tf_i2i.layers.normalization import AdaLIN, InstanceNormalization, LayerNormalization

Norm = Literal["instance", "affine_instance", "quiet_instance", "layer", "adalin", "adain"]
Style = Sequence[tf.Tensor]
NORMS = {
    "instance": lambda: InstanceNormalization(affine=False, name="norm"),
    "affine_instance": lambda: InstanceNormalization(name="norm"),
    "quiet_instance": lambda: InstanceNormalization(gamma=0.1, name="norm"),
    "layer": lambda: LayerNormalization(name="norm"),
    "adalin": lambda: AdaLIN(name="norm"),
    "adain": lambda: AdaLIN(rho=1.0, learn_rho=False, name="norm"),
}


@contextmanager
def unrecorded(group: keras.layers.Layer) -> Iterator[None]:
    """Its layers forget these symbolic calls. A saved Functional model finds its own by counting them."""
    counts = [(layer, len(layer._inbound_nodes)) for layer in group._flatten_layers()]
    try:
        yield
    finally:
        for layer, count in counts:
            del layer._inbound_nodes[count:]


class Block(keras.layers.Layer):
    """A layer made of other layers, which build themselves in the first call.

    `call` uses only those layers and `keras.ops`, so it also runs on symbolic tensors.
    """

    def build(self, features_shape: Any) -> None:
        pass

    def compute_output_spec(self, *arguments: Any, **keywords: Any) -> keras.KerasTensor:
        # Keras would trace a graph, which takes four times as long. A new tensor keeps this one step.
        with unrecorded(self):
            outputs = self.call(*arguments, **keywords)
        return keras.KerasTensor(outputs.shape, outputs.dtype)


@keras.saving.register_keras_serializable("tf_i2i")
class ConvBlock(Block):
    """Convolution, an optional norm, and a ReLU whose negative side has `slope` (None for no ReLU).

    `style` is the gamma and beta of an adaptive norm.
    """

    def __init__(
        self,
        filters: int,
        kernel_size: int,
        norm: Norm | None = None,
        slope: float | None = 0.0,
        stride: int = 1,
        reflect: bool = False,
        upsampling: Literal["transposed", "nearest"] | None = None,
        deviation: float | None = 0.02,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.convolution = Convolution(
            filters,
            kernel_size,
            stride,
            reflect=reflect,
            upsampling=upsampling,
            deviation=deviation,
            name="conv",
        )
        self.norm = NORMS[norm]() if norm else None
        self.slope = slope

    def call(self, features: tf.Tensor, style: Style = ()) -> tf.Tensor:
        if not self.norm and fuses(features):
            return self.convolution(features, slope=self.slope)
        features = self.convolution(features)
        if self.norm and fuses(features):
            return self.norm(features, *style, slope=self.slope)
        if self.norm:
            features = self.norm(features, *style)
        return rectify(features, self.slope)


@keras.saving.register_keras_serializable("tf_i2i")
class ResidualBlock(Block):
    """Two 3×3 convolutions with their norms and a ReLU between them, added to the input."""

    def __init__(self, channels: int, norm: Norm, reflect: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.first = ConvBlock(channels, 3, norm, reflect=reflect, name="first")
        self.last = ConvBlock(channels, 3, norm, slope=None, reflect=reflect, name="last")

    def call(self, features: tf.Tensor, style: Style = ()) -> tf.Tensor:
        return features + self.last(self.first(features, style=style), style=style)


@keras.saving.register_keras_serializable("tf_i2i")
class DenseModule(Block):
    """Three densely connected 3×3 layers, and a 1×1 transition back to `channels`."""

    def __init__(self, channels: int, reflect: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dense = [
            ConvBlock(channels, 3, "affine_instance", 0.2, reflect=reflect, name=f"dense_{index}")
            for index in range(3)
        ]
        self.last = ConvBlock(channels, 1, "affine_instance", 0.2, name="transition")

    def call(self, features: tf.Tensor) -> tf.Tensor:
        for layer in self.dense:
            features = ops.concatenate([features, layer(features)], axis=-1)
        return self.last(features)
