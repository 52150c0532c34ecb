"""A SavedModel as TF Serving runs it."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image
from tensorflow.python.saved_model.loader_impl import SavedModelLoader


class Session:
    """The session loader. `tf.saved_model.load` also opens models that a server cannot run."""

    def __init__(self, folder: Path) -> None:
        self.session = tf.compat.v1.Session(graph=tf.Graph())
        self.signatures = SavedModelLoader(str(folder)).load(self.session, ["serve"]).signature_def

    def run(self, signature: str, **inputs: Any) -> np.ndarray:
        """The signature's one output."""
        names = self.signatures[signature]
        (output,) = names.outputs.values()
        return self.session.run(output.name, {names.inputs[key].name: inputs[key] for key in inputs})


def png_bytes(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()
