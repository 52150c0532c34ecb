"""What a finished stage leaves behind."""

import gc
import weakref

import numpy as np
import tensorflow as tf

from tests.tiny import tiny_config
from tf_i2i.methods import build_method
from tf_i2i.training.step import TrainStep


def test_the_graph_of_a_finished_stage_is_freed():
    method = build_method(tiny_config("single_pair", **{"loss.cycle": 0}))
    method.prepare_training()
    stage = method.current_stage()
    step = TrainStep(method, stage)
    pictures = {d: tf.zeros([1, 1, 64, 64, 3]) for d in "ab"}
    batch = pictures | {name: value[None] for name, value in stage.draw(np.random.default_rng(0)).items()}
    graph = step.function.get_concrete_function(batch, tf.constant(0.0), tf.constant(0.0)).graph
    assert any(operation.type == "IdentityN" for operation in graph.get_operations())
    alive = weakref.ref(graph)
    del step, graph
    gc.collect()
    assert alive() is None
