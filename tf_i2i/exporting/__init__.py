"""Models for TF Serving, phones and Keras. Each is run and compared before it is handed over.

TensorFlow is imported once the options have been checked.
"""

import importlib
import tempfile
from pathlib import Path
from typing import Any

from tf_i2i.exporting.plan import Plan, plan_export
from tf_i2i.exporting.verification import Report
from tf_i2i.files import PathLike
from tf_i2i.models.stored import StoredModel, open_model

__all__ = ["Plan", "Report", "export"]

WRITERS = {"saved_model": "saved_model", "tflite": "tflite", "keras": "keras_file"}


def export(model: StoredModel | PathLike, output: PathLike, format: str, **options: Any) -> Report:
    """Writes one direction of a model, or raises `UserError` and leaves nothing behind.

    Args:
        model: a run folder, a model folder or a built-in name.
        output: a `.tflite` or `.keras` file, or the folder that holds a SavedModel's versions.
        format: "saved_model", "tflite" or "keras".
        **options: `direction`; `max_side` for a SavedModel; `size`, `quantize`, `calibration` and
            `style_input` for TFLite. See `Plan`.
    """
    stored = model if isinstance(model, StoredModel) else open_model(model)
    plan = plan_export(stored, output, format, **options)
    writer = importlib.import_module(f"{__name__}.{WRITERS[format]}")
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / f"draft.{format}"
        return plan.publish(draft, writer.write(plan, draft))
