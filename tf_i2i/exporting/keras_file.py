"""A Keras model file for pictures of any size in [0, 1]."""

from pathlib import Path

import keras
import numpy as np

from tf_i2i.exporting.plan import USUAL_SIZE, Plan
from tf_i2i.exporting.verification import Report, probe, timed, verify
from tf_i2i.inference.any_size import AnySize
from tf_i2i.media.colour import to_depth


def write(plan: Plan, draft: Path) -> Report:
    model = AnySize(plan.generator, name="translator").create_weights()
    model.save(draft)
    loaded, images = (
        keras.saving.load_model(draft, safe_mode=True),
        to_depth(probe(USUAL_SIZE), np.float32)[None],
    )
    outputs, seconds = timed(lambda: np.asarray(loaded(images)))
    return verify(draft, [(outputs[0] * 255, np.asarray(model(images))[0] * 255)], seconds)
