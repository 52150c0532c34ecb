"""An export's options, checked before TensorFlow is imported, and the move of its result into place."""

import errno
import os
import re
import shutil
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tf_i2i import media
from tf_i2i.errors import UserError, suggestion
from tf_i2i.exporting.verification import Report
from tf_i2i.files import PathLike, atomic, check_writable, typed_path
from tf_i2i.inference.exported import SAVED_MODEL_FILE, most_pixels, versions
from tf_i2i.inference.stored import StoredBackend
from tf_i2i.inference.styles import whole_number
from tf_i2i.models.stored import CONFIG_FILE, StoredModel

if TYPE_CHECKING:
    from tf_i2i.networks.generator import Generator

OPTIONS = {
    "saved_model": ("max_side",),
    "tflite": ("size", "quantize", "calibration", "style_input"),
    "keras": (),
}
QUANTIZATIONS = ("none", "float16", "dynamic", "int8")
USUAL_SIZE = (256, 256)
MOST_CALIBRATION_PICTURES = 40


@dataclass(frozen=True)
class Plan:
    backend: StoredBackend
    """The model as `translate` runs it."""
    output: Path
    format: str
    direction: str
    max_side: int
    """A SavedModel works on encoded pictures at no more than this; 0 is full size."""
    shrinks: bool
    """Whether it also shrinks those that would not fit in memory. Asking for full size forbids that."""
    size: tuple[int, int]
    """A TFLite file's height and width."""
    quantize: str
    calibration: tuple[Path, ...]
    """The pictures that set int8's ranges."""
    style_input: bool
    """Whether a TFLite file takes the style code as a second input."""

    @cached_property
    def generator(self) -> Generator:
        return self.backend.method.generators[self.direction]

    @property
    def most_pixels(self) -> int:
        return most_pixels(self.backend.settings["model.channels"])

    def publish(self, draft: Path, report: Report) -> Report:
        """Copies a checked draft to the output, where it appears whole."""
        while True:
            numbered = self.output / str(max(versions(self.output), default=0) + 1)
            target = numbered if draft.is_dir() else self.output
            try:
                with atomic(target) as partial:
                    (shutil.copytree if draft.is_dir() else shutil.copyfile)(draft, partial)
                return replace(report, path=target)
            except OSError as error:
                if error.errno != errno.ENOTEMPTY:  # which means that another export took the number
                    raise UserError(f"cannot write {target}: {error.strerror or error}") from error


def plan_export(
    model: StoredModel,
    output: PathLike,
    format: str,
    direction: str | None = None,
    max_side: int | None = None,
    size: Any = None,
    quantize: str | None = None,
    calibration: PathLike | None = None,
    style_input: bool = False,
) -> Plan:
    backend = StoredBackend(model, str(model.folder))
    if format not in OPTIONS:
        raise UserError(f"unknown format '{format}'; {suggestion(str(format), OPTIONS)}")
    quantize = quantize or "none"
    if quantize not in QUANTIZATIONS:
        raise UserError(f"unknown --quantize '{quantize}'; {suggestion(str(quantize), QUANTIZATIONS)}")
    given = {
        "max_side": max_side is not None,
        "size": size is not None,
        "quantize": quantize != "none",
        "calibration": calibration is not None,
        "style_input": style_input,
    }
    for name in (name for name in given if given[name] and name not in OPTIONS[format]):
        other = next(other for other in OPTIONS if name in OPTIONS[other])
        raise UserError(f"--{name} applies to --format={other}, not {format}")
    direction = backend.checked_direction(direction)
    if style_input and not backend.style_size:
        raise UserError(
            "this model has no style input, so --style_input does not apply; 'adalin' models have one"
        )
    if (quantize == "int8") != (calibration is not None):
        raise UserError("--quantize=int8 and --calibration, a folder of typical input pictures, go together")
    return Plan(
        backend,
        _output(output, format),
        format,
        direction,
        backend.max_side if max_side is None else whole_number(max_side, "--max_side"),
        max_side != 0,
        USUAL_SIZE if size is None else _size(size, most_pixels(backend.settings["model.channels"])),
        quantize,
        () if calibration is None else _calibration(calibration),
        style_input,
    )


def _output(output: PathLike, format: str) -> Path:
    if not os.fspath(output):
        raise UserError("the path of the output is empty")
    path = typed_path(output)
    check_writable(path, folder=format == "saved_model")
    if format != "saved_model" and path.suffix != f".{format}":
        raise UserError(f"the name of a {format} file must end in .{format}, unlike {output}")
    if (path / SAVED_MODEL_FILE).exists():
        raise UserError(f"{output} is one version of a SavedModel: give the folder that holds the versions")
    if (path / CONFIG_FILE).exists():
        raise UserError(f"{output} holds a run or a model: give the SavedModel a folder of its own")
    return path


def _size(size: Any, limit: int) -> tuple[int, int]:
    """From "HxW", (H, W) or the side of a square."""
    text = "x".join(map(str, size)) if isinstance(size, tuple | list) else str(size)
    match = re.fullmatch(r"\s*0*([1-9]\d{0,8})\s*(?:[xX×]\s*0*([1-9]\d{0,8})\s*)?", text)
    if not match:
        raise UserError(f"--size must be a height and a width, such as 480x640, not '{text}'")
    height, width = int(match[1]), int(match[2] or match[1])
    if height * width > limit:
        raise UserError(f"--size={text} is more than the {limit:,} pixels that fit in memory with this model")
    return height, width


def _calibration(folder: PathLike) -> tuple[Path, ...]:
    pictures = media.list_pictures(folder)
    count = min(len(pictures), MOST_CALIBRATION_PICTURES)
    chosen = tuple(pictures[index * len(pictures) // count] for index in range(count))
    for path in chosen:
        media.read_rgb(path, at_least=1)
    return chosen
