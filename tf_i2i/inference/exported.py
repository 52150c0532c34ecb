"""The back ends for exported models. A `.tflite` file runs without TensorFlow."""

import logging
import os
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pydantic

from tf_i2i.config.common import FORMAT_VERSION
from tf_i2i.cores import picture_threads
from tf_i2i.errors import UserError
from tf_i2i.inference.backend import Backend, Request
from tf_i2i.media import resize
from tf_i2i.media.colour import quantize, to_depth

if TYPE_CHECKING:
    from tf_i2i.inference.served import Session

logger = logging.getLogger("tf_i2i")

METADATA_NAME = b"tf_i2i"
SAVED_MODEL_FILE = "saved_model.pb"
TRAITS_FILE = "assets.extra/tf_i2i.json"


class Traits(pydantic.BaseModel):
    """What an export says about itself."""

    format_version: int = FORMAT_VERSION
    direction: str = "a2b"
    max_side: int = 0
    style_size: int = 0
    most_pixels: int = 0
    size_multiple: int = 1
    smallest_side: int = 1

    @classmethod
    def parse(cls, text: bytes) -> Traits:
        traits = cls.model_validate_json(text)
        if traits.format_version > FORMAT_VERSION:
            raise UserError("this export comes from a newer tf_i2i: upgrade to run it")
        return traits


def most_pixels(channels: int) -> int:
    """The largest picture that an export takes. It works on it whole, and one layer is then 1 GiB."""
    return 2**28 // max(channels, 16)


def versions(folder: Path) -> dict[int, Path]:
    return {int(path.name): path for path in folder.glob("[0-9]*") if path.name.isdecimal()}


def open_export(path: Path, name: str) -> Backend | None:
    """The back end for a `.tflite` file, a SavedModel or the newest in a folder of versions."""
    if path.suffix.lower() == ".tflite" and not path.is_dir():
        return LiteBackend(path, name)
    for folder in (path, *(version for _, version in sorted(versions(path).items(), reverse=True))):
        if (folder / SAVED_MODEL_FILE).is_file():
            return SavedModelBackend(folder, name)
    return None


class LiteGraph:
    """A flatbuffer in LiteRT, called with its inputs in order."""

    greeted = False
    """LiteRT announces XNNPACK once in a process, and has no setting against that."""

    def __init__(self, content: bytes) -> None:
        from ai_edge_litert import schema_py_generated as schema
        from ai_edge_litert.interpreter import Interpreter

        self.interpreter = Interpreter(model_content=content, num_threads=picture_threads())
        self.inputs, self.outputs = (
            self.interpreter.get_input_details(),
            self.interpreter.get_output_details(),
        )
        self.lock = threading.Lock()
        self.model = schema.Model.GetRootAs(content)
        self.traits = Traits.parse(self.metadata(METADATA_NAME) or b"{}")

    def metadata(self, name: bytes) -> bytes | None:
        for entry in map(self.model.Metadata, range(self.model.MetadataLength())):
            if entry.Name() == name:
                return self.model.Buffers(entry.Buffer()).DataAsNumpy().tobytes()
        return None

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        feeds = {details["index"]: values for details, values in zip(self.inputs, inputs, strict=True)}
        with self.lock:
            for index, values in feeds.items():
                self.interpreter.resize_tensor_input(index, values.shape, strict=True)
            with nullcontext() if LiteGraph.greeted else _without_stderr():
                self.interpreter.allocate_tensors()
            LiteGraph.greeted = True
            for index, values in feeds.items():
                self.interpreter.set_tensor(index, values)
            self.interpreter.invoke()
            return self.interpreter.get_tensor(self.outputs[0]["index"])

    def translate(self, pixels: np.ndarray, code: np.ndarray | None) -> np.ndarray:
        style = [] if code is None else [code[None].astype(np.float32)]
        return quantize(self(to_depth(pixels, np.float32)[None], *style)[0], pixels.dtype)


@contextmanager
def _without_stderr() -> Iterator[None]:
    saved = os.dup(2)
    with Path(os.devnull).open("wb") as nothing:
        os.dup2(nothing.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


class LiteBackend(Backend):
    """Does what an app does: resizes a picture to the file's one size, and the result back."""

    def __init__(self, path: Path, name: str) -> None:
        self.name = name
        try:
            self.graph = LiteGraph(path.read_bytes())
        except OSError as error:
            raise UserError(f"cannot read {name}: {error.strerror}") from error
        except (ValueError, struct.error) as error:
            raise UserError(f"{name} is damaged, or is no TFLite file") from error
        ends = [*self.graph.inputs, *self.graph.outputs]
        shapes = [tuple(map(int, end["shape"])) for end in ends]
        if not (
            list(map(len, shapes)) in ([4, 4], [4, 2, 4])
            and shapes[0] == shapes[-1] == (1, *shapes[0][1:3], 3)
            and all(end["dtype"] == np.float32 for end in ends)
        ):
            raise UserError(f"{name} is no translator: it must take and return float32 [1, H, W, 3]")
        self.size = shapes[0][1], shapes[0][2]
        self.style_size = shapes[1][1] if len(self.graph.inputs) == 2 else 0
        self.directions = (self.graph.traits.direction,)
        self._told_size = False

    def translate(self, pixels: np.ndarray, request: Request) -> np.ndarray:
        size = pixels.shape[0], pixels.shape[1]
        if size != self.size and not self._told_size:
            self._told_size = True
            logger.info("working at %dx%d, the size that %s was exported for", *self.size, self.name)
        return resize(self.graph.translate(resize(pixels, self.size), request.code), size)


class SavedModelBackend(Backend):
    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name = folder, name
        try:
            self.traits = Traits.parse((folder / TRAITS_FILE).read_bytes())
        except (OSError, pydantic.ValidationError) as error:
            raise UserError(
                f"{name} is no export of tf_i2i: its {TRAITS_FILE} is missing or damaged"
            ) from error
        self.directions = (self.traits.direction,)
        self.max_side = self.traits.max_side
        self.style_size = self.traits.style_size
        self.encodes_styles = bool(self.style_size)

    @cached_property
    def session(self) -> Session:
        import tensorflow as tf

        from tf_i2i.inference.served import Session

        try:
            return Session(self.folder)
        except (OSError, RuntimeError, ValueError, tf.errors.OpError) as error:
            raise UserError(f"{self.name} is damaged: {error}") from error

    def prepare(self, request: Request) -> None:
        _ = self.session

    def translate(self, pixels: np.ndarray, request: Request) -> np.ndarray:
        height, width, _ = pixels.shape
        scale = min((self.traits.most_pixels / (height * width)) ** 0.5, 1)
        if scale < 1 and request.max_side is not None:
            raise UserError(f"{self.name} takes up to {self.traits.most_pixels:,} pixels: lower --max_side")
        fitted = max(int(height * scale), 1), max(int(width * scale), 1)
        if scale < 1:
            logger.info("working at %dx%d, the most that %s takes", *fitted, self.name)
        images = to_depth(resize(pixels, fitted), np.float32)[None]
        if request.code is None:
            outputs = self.session.run("tensor", images=images)
        else:
            outputs = self.session.run("tensor_with_style_code", images=images, style_code=request.code[None])
        return resize(quantize(outputs[0], pixels.dtype), (height, width))

    def encode_style(self, pixels: np.ndarray, direction: str) -> np.ndarray:
        from tf_i2i.inference.served import png_bytes

        return self.session.run("encode_style", style_bytes=[png_bytes(pixels)])[0]
