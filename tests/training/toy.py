"""A method that traces in no time, for tests of the loop."""

import keras
import tensorflow as tf

from tf_i2i.methods import Method, Stage
from tf_i2i.methods.base import linear_decay
from tf_i2i.methods.sampling import Augmentation
from tf_i2i.networks import Generator


class Gain(Generator):
    def __init__(self, name):
        super().__init__(name=name)
        self.gain = self.add_weight(name="gain", shape=(3,), initializer=keras.initializers.RandomNormal())

    def call(self, images):
        return images * self.gain


class Toy(Method):
    """Learns to multiply pictures by `goal`, in two stages."""

    goal = 1.0

    def __init__(self, config):
        super().__init__(config)
        self.generators = {direction: Gain(direction) for direction in config.directions}

    def prepare_training(self):
        return {}

    def stage_steps(self):
        half = self.config.train.steps // 2
        return [half, self.config.train.steps - half]

    def current_stage(self):
        variables = {"generators": list(self.weights().values())}
        return Stage(Augmentation(self.config.data), variables, self.step, linear_decay(self.config))

    def step(self, batch, update):
        with tf.GradientTape() as tape:
            pairs = [(generator, batch[name[0]]) for name, generator in self.generators.items()]
            loss = sum(tf.reduce_mean(tf.square(generator(x) - self.goal * x)) for generator, x in pairs)
        update["generators"](tape, loss)
        return {"distance": loss, "brightness": tf.reduce_mean(batch["a"])}
