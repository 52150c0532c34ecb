"""A TFLite file of one size, for phones."""

import logging
from pathlib import Path

import numpy as np
import tensorflow as tf

from tf_i2i import media
from tf_i2i.exporting.conversion import convert
from tf_i2i.exporting.freezing import frozen
from tf_i2i.exporting.half_precision import LARGEST, Audit, HalfSafe
from tf_i2i.exporting.int8 import Quantized, Recorder
from tf_i2i.exporting.plan import Plan
from tf_i2i.exporting.verification import Report, probe, timed, verify
from tf_i2i.inference.any_size import AnySize
from tf_i2i.inference.exported import LiteGraph, Traits
from tf_i2i.media.colour import to_depth

logger = logging.getLogger("tf_i2i")

RUINED_BELOW = {"none": None, "float16": 30, "dynamic": 20, "int8": 20}
"""PSNR in dB."""
HELD_OUT_EVERY = 5
SURVEY_SIDE = 256
"""Ranges hardly depend on the size, so they are measured on pictures no larger than this."""


def write(plan: Plan, draft: Path) -> Report:
    model, random = AnySize(plan.generator), np.random.default_rng(0)
    survey_size = media.fit_long_side(plan.size, SURVEY_SIDE)

    def example(pixels: np.ndarray, size: tuple[int, int]) -> list[np.ndarray]:
        images = to_depth(media.resize(pixels, size), np.float32)[None]
        code = random.standard_normal((1, plan.generator.style_size), np.float32)
        return [images, code] if plan.style_input else [images]

    def survey(form: Recorder | Audit, pixels: np.ndarray) -> None:
        with form.applied():
            model(*example(pixels, survey_size))

    trials, form = [probe(plan.size)], HalfSafe()
    if plan.calibration:
        held_out = plan.calibration[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY]
        recordings = {path: Recorder() for path in plan.calibration if path not in held_out}
        for path, recorder in recordings.items():
            survey(recorder, media.read_rgb(path, SURVEY_SIDE))
        affordable = max(1, len(held_out) * SURVEY_SIDE**2 // (plan.size[0] * plan.size[1]))
        trials = [
            media.read_rgb(path, max(plan.size)) for path in (held_out or plan.calibration)[:affordable]
        ]
        form = Quantized(recordings.values())
    survey(audit := Audit(), trials[0])

    examples = [example(pixels, plan.size) for pixels in trials]
    specs = [
        tf.TensorSpec(value.shape, name=name)
        for value, name in zip(examples[0], ("images", "style_code"), strict=False)
    ]
    traits = Traits(direction=plan.direction)
    draft.write_bytes(convert(frozen(model, form), specs, traits, plan.quantize))

    graph = LiteGraph(draft.read_bytes())
    _, seconds = timed(lambda: graph(*examples[0]))
    pairs = [(graph(*inputs)[0] * 255, np.asarray(model(*inputs))[0] * 255) for inputs in examples]
    report = verify(draft, pairs, seconds, RUINED_BELOW[plan.quantize])
    if audit.largest > LARGEST / 2:
        logger.warning(
            "this model's values reach %.0f, too near float16's limit: make a phone's GPU use float32",
            audit.largest,
        )
    return report
