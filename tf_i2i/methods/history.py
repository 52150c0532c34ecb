"""The history buffer of Shrivastava et al. 2017, in variables so that it compiles and is saved."""

import numpy as np
import tensorflow as tf

from tf_i2i.methods.state import local_variable


class History:
    """Earlier translations for a discriminator to see again.

    Every replica takes the whole global batch through a copy of its own. The copies therefore stay
    equal, and are what one device would hold.
    """

    def __init__(self, capacity: int, side: int) -> None:
        self.capacity = capacity
        self.images = local_variable(tf.zeros([capacity, side, side, 3]))
        self.count = local_variable(0.0)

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
            # The identity puts an argument of the step on a device, without which it cannot be gathered.
            gathered = replica.all_gather([fakes, tf.identity(draws)], 0)
            total = own * replica.num_replicas_in_sync
            fakes, draws = map(tf.ensure_shape, gathered, ([total, *fakes.shape[1:]], [total]), strict=True)
        shown = [self._exchange_one(*pair) for pair in zip(tf.unstack(fakes), tf.unstack(draws), strict=True)]
        return tf.gather(tf.stack(shown), tf.range(own) + own * replica.replica_id_in_sync_group)

    def _exchange_one(self, fake: tf.Tensor, draw: tf.Tensor) -> tf.Tensor:
        filling = self.count < self.capacity
        stored = (filling | (draw < self.capacity)) & tf.reduce_all(tf.math.is_finite(fake))
        slot = tf.cast(tf.where(filling, self.count, draw % self.capacity), tf.int32)
        earlier = tf.gather(self.images, slot)
        kept = tf.where(stored, fake, earlier)
        tf.raw_ops.ResourceScatterUpdate(resource=self.images.handle, indices=slot[None], updates=kept[None])
        self.count.assign_add(tf.cast(filling & stored, tf.float32))
        return tf.where(stored & ~filling, earlier, fake)
