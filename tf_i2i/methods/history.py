"""The history buffer of Shrivastava et al. 2017, in variables so that it compiles and is saved."""

import numpy as np
import tensorflow as tf


class History:
    """Earlier translations for a discriminator to see again. Every replica holds the same ones."""

    def __init__(self, capacity: int, side: int) -> None:
        shared = {"trainable": False, "aggregation": tf.VariableAggregation.ONLY_FIRST_REPLICA}
        self.capacity = capacity
        self.images = tf.Variable(tf.zeros([capacity, side, side, 3]), **shared)
        self.count = tf.Variable(0.0, **shared)

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """A slot to swap with, or as often a number past the last slot, which means no swap."""
        return np.array(random.integers(2 * max(self.capacity, 1)), np.float32)

    def exchange(self, fakes: tf.Tensor, draws: tf.Tensor) -> tf.Tensor:
        """While filling, stores and returns each fake; once full, swaps it as its draw says."""
        fakes = tf.cast(fakes, tf.float32)
        if not self.capacity:
            return fakes
        replica = tf.distribute.get_replica_context()
        own = fakes.shape[0]
        if replica.num_replicas_in_sync > 1:
            fakes, draws = (
                tf.ensure_shape(replica.all_gather(x, 0), [own * replica.num_replicas_in_sync, *x.shape[1:]])
                for x in (fakes, draws)
            )
        shown = [self._exchange_one(*pair) for pair in zip(tf.unstack(fakes), tf.unstack(draws), strict=True)]
        return tf.gather(tf.stack(shown), tf.range(own) + own * replica.replica_id_in_sync_group)

    def _exchange_one(self, fake: tf.Tensor, draw: tf.Tensor) -> tf.Tensor:
        filling = self.count < self.capacity
        stored = (filling | (draw < self.capacity)) & tf.reduce_all(tf.math.is_finite(fake))
        slot = tf.cast(tf.where(filling, self.count, draw % self.capacity), tf.int32)
        earlier = tf.gather(self.images, slot)
        self.images.scatter_update(tf.IndexedSlices(tf.where(stored, fake, earlier)[None], slot[None]))
        self.count.assign_add(tf.cast(filling & stored, tf.float32))
        return tf.where(stored & ~filling, earlier, fake)
