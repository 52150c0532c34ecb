"""Pretrained tensors from the model hub or a local file. Imports no TensorFlow."""

import hashlib
import json
import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from tf_i2i.errors import UserError
from tf_i2i.files import PathLike, atomic, typed_path

HUB_FILE = "model.safetensors"
HUB_NAME = re.compile(r"(?!.*\.(safetensors|pth|pt|bin|h5|npz)$)\w[\w-]*/\w[\w.-]*")
HUB_DTYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}

logger = logging.getLogger("tf_i2i")


def load_tensors(source: PathLike, wanted: Iterable[str]) -> dict[str, np.ndarray]:
    """The `wanted` tensors by name, as float32 in the layout they were stored in.

    `source` is a safetensors file, a folder that holds `model.safetensors`, or a hub name such as
    "timm/vgg16.tv_in1k". From the hub only the wanted part is fetched, once: later calls use no network.
    """
    names, path = sorted(wanted), typed_path(source)
    if path.is_dir():
        path /= HUB_FILE
    elif not path.exists() and isinstance(source, str) and HUB_NAME.fullmatch(source):
        path = _cached_or_fetched(source, names)
    if not path.is_file():
        raise UserError(f"no weights file at {path}: give a .safetensors file or a hub name (owner/model)")
    try:
        with safe_open(path, framework="numpy") as file:
            _check_names(source, names, file.keys())
            return {name: file.get_tensor(name).astype(np.float32, copy=False) for name in names}
    except (SafetensorError, OSError, TypeError) as error:
        raise UserError(f"cannot read {path} as a safetensors file: {error}") from error


def _check_names(source: PathLike, names: list[str], present: Iterable[str]) -> None:
    if missing := sorted(set(names).difference(present)):
        raise UserError(f"{source} holds the weights of another network: it has no tensor '{missing[0]}'")


def _cached_or_fetched(repository: str, names: list[str]) -> Path:
    """A local file with the named tensors: the hub client's whole copy, an earlier extract or a new one."""
    import huggingface_hub as hub

    try:
        if isinstance(whole := hub.try_to_load_from_cache(repository, HUB_FILE), str):
            return Path(whole)
        folder = hub.cached_assets_path("tf_i2i", repository, "tensors")
        for extract in sorted(folder.glob("*.safetensors")):
            if _holds(extract, names):
                return extract
        tensors = _fetch(repository, names)
        extract = folder / f"{hashlib.sha256(' '.join(names).encode()).hexdigest()[:16]}.safetensors"
        with atomic(extract) as partial:
            save_file(tensors, partial)
        return extract
    except UserError:
        raise
    except Exception as error:  # The errors of the hub client and of its HTTP library share no base class.
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise UserError(
            f"cannot fetch the weights {repository} ({cause}): connect once, or download "
            f"https://huggingface.co/{repository}/resolve/main/{HUB_FILE} and give its path as the weights"
        ) from error


def _holds(extract: Path, names: list[str]) -> bool:
    try:
        with safe_open(extract, framework="numpy") as file:
            return set(names) <= set(file.keys())
    except SafetensorError:  # A damaged extract is fetched again.
        return False


def _fetch(repository: str, names: list[str]) -> dict[str, np.ndarray]:
    """Reads the header of the hub's file, then the one range of bytes that spans the named tensors."""
    from huggingface_hub import HfFileSystem

    with HfFileSystem().open(f"{repository}/{HUB_FILE}", "rb", cache_type="none") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        _check_names(repository, names, header)
        offsets = [offset for name in names for offset in header[name]["data_offsets"]]
        first, last = min(offsets), max(offsets)
        logger.info("Fetching %.1f MB of %s from the model hub", (last - first) / 1e6, repository)
        file.seek(first, os.SEEK_CUR)
        span = memoryview(file.read(last - first))

    def tensor(entry: dict) -> np.ndarray:
        start, end = (offset - first for offset in entry["data_offsets"])
        return np.frombuffer(span[start:end], HUB_DTYPES[entry["dtype"]]).reshape(entry["shape"])

    return {name: tensor(header[name]) for name in names}
