"""The generator of Li et al. 2022: one dense module per scale, added stage by stage."""

from typing import Any, Literal

import keras
import tensorflow as tf
from keras import ops

from tf_i2i.layers import ConvBlock, Convolution, DenseModule, ResidualBlock, Resize
from tf_i2i.networks.generator import Generator


@keras.saving.register_keras_serializable("tf_i2i")
class DensePyramid(Generator):
    """Each module refines the enlarged features of the one before, beside the picture at its own scale.

    All `levels` modules exist from the start, so weight names never change; `depth` of them are in
    use. Each level is `ratio` times the size of the next.
    """

    size_multiple = 1
    widening = 4

    def __init__(
        self,
        channels: int = 16,
        levels: int = 5,
        ratio: float = 0.4**0.25,
        module: Literal["dense", "residual"] = "dense",
        reflect: bool = False,
        depth: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.heads = [
            ConvBlock(channels, 3, "affine_instance", 0.2, reflect=reflect, name=f"head_{level}")
            for level in range(levels)
        ]
        self.modules = [
            DenseModule(channels, reflect, name=f"module_{level}")
            if module == "dense"
            else ResidualBlock(channels, "affine_instance", reflect, name=f"module_{level}")
            for level in range(levels)
        ]
        self.tail = Convolution(3, 3, reflect=reflect, name="tail")
        spans = [span for span in range(1, levels) if span == 1 or ratio**span > 0.49]
        self.shrinks = [Resize(ratio**span, name=f"shrink_{span}") for span in spans]
        self.enlarge = Resize(name="enlarge")
        self.depth = depth or levels
        self.form = {"channels": channels, "ratio": ratio, "module": module, "reflect": reflect}
        self.smallest_side = round(4 / ratio ** (levels - 1))

    def build(self, images_shape: Any) -> None:
        # A call reaches only the levels in use.
        for head, module in zip(self.heads[self.depth :], self.modules[self.depth :], strict=True):
            module(head(keras.KerasTensor(images_shape)))

    def call(self, images: tf.Tensor) -> tf.Tensor:
        """A half-grown generator works at the scale that it has reached, and enlarges its result."""
        reached = self._pyramid(images, len(self.modules) - self.depth + 1)[0]
        outputs = self.refine(reached)
        return outputs if reached is images else self.enlarge(outputs, images)

    def refine(self, images: tf.Tensor) -> tf.Tensor:
        """Translates pictures that are already at the scale of the last module in use."""
        coarsest, *finer = self._pyramid(images, self.depth)
        features = self.modules[0](self.heads[0](coarsest))
        for picture, head, module in zip(finer, self.heads[1:], self.modules[1:], strict=False):
            features = self.enlarge(features, picture)
            features = features + module(features + head(picture))
        return ops.tanh(self.tail(features))

    def start_last_level(self) -> None:
        """Copies the level before into the last one in use, turned down so that the output does not jump."""
        level = self.depth - 1
        for layers in (self.heads, self.modules):
            layers[level].set_weights(layers[level - 1].get_weights())
        norm: Any = self.modules[level].last.norm
        norm.gamma.assign(ops.full_like(norm.gamma, 0.1))
        norm.beta.assign(ops.zeros_like(norm.beta))

    def get_config(self) -> dict[str, Any]:
        # Keras stops recording a constructor's arguments once this method is overridden.
        return {**super().get_config(), **self.form, "levels": len(self.modules), "depth": self.depth}

    def _pyramid(self, images: tf.Tensor, levels: int) -> list[tf.Tensor]:
        # Antialiased resizing has no gradient under XLA and no TFLite operator. Bilinear resizing by up to
        # a half filters about as much, so each level comes from the largest one that is within that reach.
        pyramid = [images]
        while len(pyramid) < levels:
            span = min(len(pyramid), len(self.shrinks)) - 1
            pyramid.insert(0, self.shrinks[span](pyramid[span], pyramid[span]))
        return pyramid
