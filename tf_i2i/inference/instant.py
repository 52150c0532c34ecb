"""A stored model's generator in LiteRT, at any size, so that a picture need not wait for TensorFlow."""

import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from tf_i2i.inference import hollow
from tf_i2i.inference.exported import LiteGraph
from tf_i2i.models.stored import StoredModel

PRESET_GRAPHS = Path(__file__).with_name("graphs")
OWN_GRAPH = "generator.litert.npz"
"""Beside the weights of a model whose form is no preset's."""
SIZES_NAME = b"tf_i2i_sizes"
"""The metadata of a graph that resizes or reshapes: another graph, whose outputs are its constant sizes."""


class Instant:
    def __init__(self, content: bytes) -> None:
        self.content, self.graph = content, LiteGraph(content)
        self.sizes = self.graph.metadata(SIZES_NAME)
        self.latest: dict[tuple[int, ...], LiteGraph] = {}

    @classmethod
    def open(cls, model: StoredModel, direction: str) -> Instant | None:
        """None unless there is a whole graph for the model's form."""
        tensors, stage = model.read_weights()
        form = hollow.form_of(model.config, stage)
        for path in (*sorted(PRESET_GRAPHS.glob("*.npz")), model.folder / OWN_GRAPH):
            with suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error):
                if content := hollow.filled(path, form, tensors, direction):
                    return cls(content)
        return None

    def translate(self, pixels: np.ndarray, code: np.ndarray | None) -> np.ndarray:
        """Pads as `AnySize` does. Inside the graph, that would hide every later shape from XNNPACK."""
        traits, (height, width, _) = self.graph.traits, pixels.shape
        least = np.maximum([height, width], traits.smallest_side)
        below, right = least + -least % traits.size_multiple - [height, width]
        padded = np.pad(pixels, [(0, below), (0, right), (0, 0)], "reflect")
        return self._graph_for(padded.shape).translate(padded, code)[:height, :width]

    def _graph_for(self, shape: tuple[int, ...]) -> LiteGraph:
        if not self.sizes:
            return self.graph
        if not (graph := self.latest.get(shape)):
            graph = LiteGraph(_with_sizes(self.content, LiteGraph(self.sizes), shape))
            self.latest = {shape: graph}
        return graph


def _with_sizes(content: bytes, sizes: LiteGraph, shape: tuple[int, ...]) -> bytes:
    from ai_edge_litert import schema_py_generated as schema

    codes = (np.zeros(details["shape"], np.float32) for details in sizes.inputs[1:])
    sizes(np.zeros((1, *shape), np.float32), *codes)
    model = schema.Model.GetRootAs(changed := bytearray(content))
    for index in (details["index"] for details in sizes.outputs):
        constant = model.Buffers(model.Subgraphs(0).Tensors(index).Buffer()).DataAsNumpy()
        constant.view("<i4")[:] = sizes.interpreter.get_tensor(index)
    return bytes(changed)
