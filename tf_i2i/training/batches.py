"""Batches. Each example is a function of the seed, the step and its place in the global batch."""

import functools
import logging
import threading
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from tf_i2i import media
from tf_i2i.config.common import Train
from tf_i2i.cores import usable_cores
from tf_i2i.errors import UserError
from tf_i2i.methods.base import Batch, Stage

PREFETCHED_STEPS = 4
LOST_PICTURES_NAMED = 100
SHUFFLES, EXAMPLES = range(2)  # Streams of random numbers.

logger = logging.getLogger("tf_i2i")


class Examples:
    """One stage's examples, from the pictures of each domain."""

    def __init__(self, paths: Mapping[str, Sequence[Path]], stage: Stage, settings: Train) -> None:
        self.paths, self.stage, self.settings = paths, stage, settings
        self._cache: dict[Path, np.ndarray] = {}
        self._room = settings.cache_megabytes * 10**6
        self._lost: dict[str, set[Path]] = {domain: set() for domain in paths}
        self._lock = threading.Lock()
        self._order = functools.lru_cache(maxsize=4 * len(paths))(functools.partial(_order, settings.seed))

    def example(self, number: int) -> dict[str, np.ndarray]:
        """Example `number` of the run: step * batch_size + its place in the batch."""
        random = np.random.default_rng([self.settings.seed, EXAMPLES, number])
        pictures = {d: self.stage.sampler.sample(self._picture(d, number), random) for d in self.paths}
        return pictures | self.stage.draw(random)

    def batches(self, steps: range, part: int = 0, parts: int = 1) -> Generator[Batch]:
        """For each step, part `part` of its batch. Threads prepare the next ones meanwhile."""
        size = self.settings.batch_size // parts
        template = self.example(steps.start * self.settings.batch_size)
        problems: list[UserError] = []

        def load(index: int) -> list[np.ndarray]:
            step, place = divmod(int(index), size)
            try:
                return list(self.example((step * parts + part) * size + place).values())
            except UserError as problem:  # tf.data would pass it on as text inside an error of its own.
                problems.append(problem)
                return list(template.values())

        def as_tensors(index: tf.Tensor) -> Batch:
            tensors = tf.numpy_function(load, [index], [tf.float32] * len(template), stateful=False)
            pairs = zip(template.items(), tf.nest.flatten(tensors), strict=True)
            return {name: tf.ensure_shape(tensor, like.shape) for (name, like), tensor in pairs}

        dataset = tf.data.Dataset.range(steps.start * size, steps.stop * size)
        dataset = dataset.map(tf.autograph.experimental.do_not_convert(as_tensors), usable_cores())
        options = tf.data.Options()
        options.autotune.enabled = False  # Closing the iterator would wait out its thread's minute of sleep.
        for batch in (
            dataset.batch(size, drop_remainder=True).prefetch(PREFETCHED_STEPS).with_options(options)
        ):
            if problems:
                raise problems[0]
            yield batch

    def _picture(self, domain: str, number: int) -> np.ndarray:
        """Each domain goes through its own shuffled epochs. The next picture stands in for a lost one."""
        paths = self.paths[domain]
        epoch, place = divmod(number, len(paths))
        order = self._order(list(self.paths).index(domain), epoch, len(paths))
        while True:
            path = paths[order[place % len(paths)]]
            try:
                prepared = self._prepared(path)
            except UserError as problem:
                self._note_loss(domain, path, problem)
                place += 1
            else:
                self._lost[domain].discard(path)
                return prepared

    def _note_loss(self, domain: str, path: Path, problem: UserError) -> None:
        with self._lock:
            lost, known = self._lost[domain], path in self._lost[domain]
            lost.add(path)
            # A disk that has gone must not leave the run training on the few pictures in memory.
            if 2 * len(lost) > len(self.paths[domain]):
                raise UserError(f"most of --{domain} is gone ({problem}); restore it, and resume")
            if not known and len(lost) <= LOST_PICTURES_NAMED:
                logger.warning("Training goes on without a picture: %s", problem)

    def _prepared(self, path: Path) -> np.ndarray:
        if path in self._cache:
            return self._cache[path]
        prepared = self.stage.sampler.prepare(media.read_rgb(path, self.stage.sampler.side))
        with self._lock:
            # Nothing is evicted: in shuffled epochs the picture used last is the least likely to be next.
            if path not in self._cache and prepared.nbytes <= self._room:
                self._room -= prepared.nbytes
                self._cache[path] = prepared
        return prepared


def _order(seed: int, domain: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, SHUFFLES, domain, epoch]).permutation(count)
