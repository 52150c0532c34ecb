"""A stored model's generator in LiteRT, at any size, so that a few pictures wait for no compiler."""

import numpy as np

from tf_i2i.inference import hollow
from tf_i2i.inference.exported import LiteGraph
from tf_i2i.inference.outline import padded
from tf_i2i.models.stored import StoredModel

SIZES_NAME = b"tf_i2i_sizes"
"""The metadata of a graph that resizes or reshapes: another graph, whose outputs are its constant sizes."""


class Instant:
    def __init__(self, content: bytes) -> None:
        graph = LiteGraph(content)
        self.content, self.traits, self.sizes = content, graph.traits, graph.metadata(SIZES_NAME)
        self.latest: dict[tuple[int, ...], LiteGraph] = {}

    @classmethod
    def open(cls, model: StoredModel, direction: str) -> Instant | None:
        """None unless there is a whole graph for the model's form."""
        return cls(content) if (content := hollow.flatbuffer(model, direction)) else None

    def translate(self, pixels: np.ndarray, code: np.ndarray | None) -> np.ndarray:
        """Pads as `AnySize` does. Inside the graph, that would hide every later shape from XNNPACK."""
        height, width, _ = pixels.shape
        pixels = padded(pixels, self.traits.size_multiple, self.traits.smallest_side)
        return self._graph_for(pixels.shape).translate(pixels, code)[:height, :width]

    def _graph_for(self, shape: tuple[int, ...]) -> LiteGraph:
        key = shape if self.sizes else ()
        if not (graph := self.latest.get(key)):
            content = _with_sizes(self.content, LiteGraph(self.sizes), shape) if self.sizes else self.content
            graph = LiteGraph(content)
            self.latest = {key: graph}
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
