import logging
import shutil

import keras
import pytest
import tensorflow as tf

from benchmarks.endurance import write_photos
from tf_i2i.methods import METHODS, Method, Stage
from tf_i2i.methods.base import linear_decay
from tf_i2i.methods.sampling import Augmentation
from tf_i2i.networks import Generator


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"))


@pytest.fixture
def own_photos(photos, tmp_path):
    """Photos that the test may change."""
    return shutil.copytree(photos, tmp_path / "photos")


@pytest.fixture
def notices(caplog, monkeypatch):
    """The package's notices, which the command line keeps to itself once it has run in this process."""
    monkeypatch.setattr(logging.getLogger("tf_i2i"), "propagate", True)
    caplog.set_level(logging.INFO, "tf_i2i")
    return caplog


class Gain(Generator):
    def __init__(self, name):
        super().__init__(name=name)
        self.gain = self.add_weight(name="gain", shape=(3,), initializer=keras.initializers.RandomNormal())

    def call(self, images):
        return images * self.gain


class Toy(Method):
    """Learns to multiply pictures by `goal`, in two stages. It traces in no time, for tests of the loop."""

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


@pytest.fixture
def toy(monkeypatch):
    """Puts `Toy` in CycleGAN's place, and leaves the plot out: it takes longer than the run."""
    monkeypatch.setitem(METHODS, "cyclegan", Toy)
    monkeypatch.setattr("tf_i2i.training.journal.Journal.plot", lambda *_: None)
    return Toy
