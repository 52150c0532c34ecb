"""Run by the tests in a process of its own, since TensorFlow splits the CPU only before it starts.

Trains each method on two replicas, and leaves the losses and both copies of every variable.
"""

import json
import shutil
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from tests.tiny import TINY
from tests.training.runs import take_steps, train, trainer_of
from tests.training.toy import Toy
from tf_i2i.config.common import Optimizer
from tf_i2i.methods import METHODS
from tf_i2i.training.checkpoints import list_checkpoints
from tf_i2i.training.optimizer import Adam

STEPS = 3


def copies(strategy, variable):
    value = variable.value if isinstance(variable, keras.Variable) else variable
    return np.stack([copy.numpy() for copy in strategy.experimental_local_results(value)])


def overflow_on_second_replica(strategy):
    with strategy.scope():
        weight = keras.Variable(np.ones(2, np.float32), name="weight")
        adam = Adam([weight], Optimizer(), scaled=True)

    def update():
        second = tf.distribute.get_replica_context().replica_id_in_sync_group == 1
        with tf.GradientTape() as tape:
            half = tf.cast(weight.value, tf.float16) * tf.cast(tf.where(second, 1000.0, 0.5), tf.float16)
            loss = tf.reduce_sum(tf.cast(half, tf.float32))
        adam.minimize(tape, loss, tf.constant(0.1))

    tf.function(lambda: strategy.run(update), autograph=False)()
    return {"weight": copies(strategy, weight).tolist(), "scale": copies(strategy, adam.scale).tolist()}


def resume_one_device_on_two(photos, work):
    METHODS["cyclegan"] = Toy
    one = train("cyclegan", photos, work / "one", steps=8, checkpoint_seconds=0, keep_checkpoints=8)
    two = shutil.copytree(one, work / "two")
    for path in list_checkpoints(two / "checkpoints")[:-2]:
        path.unlink()
    train("cyclegan", photos, two, steps=8, devices=2, sample_every=8)


def main(photos, work):
    # Optimising a graph for three steps would take a quarter of the time.
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    results = {}
    for method in TINY:
        with trainer_of(method, photos, devices=2) as trainer:
            strategy = trainer.devices.strategy
            results[method] = take_steps(trainer, STEPS)
            both = {name: copies(strategy, variable) for name, variable in trainer.variables().items()}
            np.savez(work / f"{method}.npz", **both)
            np.savez(work / f"{method}_checkpoint.npz", **trainer.checkpoint().tensors)
    results["overflow"] = overflow_on_second_replica(strategy)
    resume_one_device_on_two(photos, work)
    (work / "results.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
