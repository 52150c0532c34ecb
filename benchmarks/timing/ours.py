"""tf_i2i's side. Each function sets up, and returns the work to time."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import tf_i2i
from tf_i2i import media
from tf_i2i.cli.process import prepare_process, prepare_training
from tf_i2i.config import load_config
from tf_i2i.models.stored import save_model

Work = Callable[[], Any]

AS_COMMAND = not os.environ.get("BENCHMARK_AS_LIBRARY")
if AS_COMMAND:
    prepare_process()


def training_step(config: str, stage: int, pictures: dict[str, str], batch_file: str) -> Work:
    """Leaves its batch in `batch_file`, so that the peer trains on the same pictures or crops."""
    settings = load_config(config)
    if AS_COMMAND:
        prepare_training(settings)
    import tensorflow as tf

    from tf_i2i.methods import build_method
    from tf_i2i.training.step import TrainStep

    method = build_method(settings)
    method.prepare_training()
    method.set_stage(stage % len(method.stage_steps()))
    current, random = method.current_stage(), np.random.default_rng(0)
    sampler = current.sampler
    example = {
        d: sampler.sample(sampler.prepare(media.read_rgb(pictures[d])), random) for d in method.domains
    }
    example |= current.draw(random)
    batch = {name: np.stack([value] * settings.train.batch_size) for name, value in example.items()}
    np.savez(batch_file, **batch)
    step = TrainStep(method, current)
    scalars = settings.optimizer.learning_rate, settings.train.average_decay
    arguments = tf.nest.map_structure(tf.constant, (batch, *scalars))
    return lambda: [float(loss) for loss in step.function(*arguments).values()]


def gatys_iteration(config: str, photo: str, style: str) -> Work:
    from tf_i2i.inference import descent

    backend, picture = tf_i2i.load(config).backend, media.read_rgb(photo).astype(np.float32) / 127.5 - 1
    objective = backend.objectives.towards(picture, [(media.read_rgb(style), 1)])
    prior = descent.natural_prior(picture.shape[:2])
    return descent.lbfgs(objective, picture, backend.config.optimizer.history, prior).__next__


def translation(model: str, picture: str) -> Work:
    translator, pixels = tf_i2i.load(model), media.read_rgb(picture)
    return lambda: translator.translate(pixels, max_side=0)


def scoring(**arguments: Any) -> Work:
    return lambda: tf_i2i.evaluate(**arguments)


def untrained_model(config: str, folder: str) -> Work:
    """Speed does not depend on what the weights have learned."""
    from tf_i2i.methods import build_method

    method = build_method(load_config(config))
    tensors = {name: weight.numpy() for name, weight in method.weights().items()}
    return lambda: save_model(Path(folder), method.config, tensors, len(method.stage_steps()) - 1)
