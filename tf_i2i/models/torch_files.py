"""Reads the state dict that `torch.save` wrote, without PyTorch and without running code from the file.

PyTorch's own safe loader refuses the format from before version 1.6, which the published CycleGANs are in.
"""

import io
import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import ml_dtypes
import numpy as np

from tf_i2i.errors import UserError

STORAGE_TYPES = {
    "FloatStorage": np.float32,
    "DoubleStorage": np.float64,
    "HalfStorage": np.float16,
    "BFloat16Storage": ml_dtypes.bfloat16,
    "LongStorage": np.int64,
    "IntStorage": np.int32,
    "ByteStorage": np.uint8,
    "BoolStorage": np.bool_,
}
OLD_MAGIC = pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2)[2:-1]
Storages = dict[str, np.ndarray]


def read_state_dict(source: Path) -> dict[str, np.ndarray]:
    """Each tensor as float32."""
    try:
        with source.open("rb") as file:
            is_old = OLD_MAGIC in file.read(32)
            file.seek(0)
            state, storages = (_read_stream if is_old else _read_archive)(file)
        if not isinstance(state, Mapping) or not state:
            raise UserError("is not a state dict; save the generator's state_dict()")
        if others := [str(key) for key, value in state.items() if not isinstance(value, _Tensor)]:
            raise UserError(f"holds more than weights ({', '.join(others[:4])}); save the generator's alone")
        return {str(key): tensor.values(storages) for key, tensor in state.items()}
    except UserError as error:
        raise UserError(f"{source} {error}") from None
    except OSError as error:
        raise UserError(f"cannot read {source}: it is damaged or not readable ({error.strerror})") from error
    except Exception as error:  # A damaged file can fail anywhere in the unpickler, with any error.
        raise UserError(f"{source} is not a PyTorch state dict, or is cut short") from error


class _Tensor(NamedTuple):
    storage: tuple[str, int]
    """Its key, and where in it a view begins."""
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def values(self, storages: Storages) -> np.ndarray:
        key, start = self.storage
        flat = storages[key][start + self.offset :]
        # NumPy checks that this stays inside the buffer.
        view = np.ndarray(
            self.shape, flat.dtype, flat, strides=[flat.itemsize * step for step in self.strides]
        )
        if view.size > flat.size:
            raise ValueError("a tensor is larger than its storage")
        return view.astype(np.float32)


class _Unpickler(pickle.Unpickler):
    """Gives the file nothing to call but makers of dicts and tuples."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="utf-8")
        self.types: dict[str, Any] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *arguments: _Tensor(*arguments[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch" | "torch.cuda", _ if name in STORAGE_TYPES:
                return name
        raise UserError(
            "holds Python objects, and opening them could run code; "
            "save the generator with torch.save(net.state_dict(), ...)"
        )

    def persistent_load(self, saved: Any) -> tuple[str, int]:
        _, kind, key, _device, _count, *view = saved
        self.types[key] = STORAGE_TYPES[kind]
        return key, view[0][1] if any(view) else 0


def _read_archive(file: IO[bytes]) -> tuple[Any, Storages]:
    with zipfile.ZipFile(file) as archive:
        (folder,) = zipfile.Path(archive).iterdir()
        unpickler = _Unpickler(io.BytesIO((folder / "data.pkl").read_bytes()))
        state, order = unpickler.load(), folder / "byteorder"
        swapped = order.exists() and order.read_bytes() == b"big"
        storages = {
            key: np.frombuffer((folder / "data" / key).read_bytes(), dtype)
            for key, dtype in unpickler.types.items()
        }
        return state, {key: flat.byteswap() if swapped else flat for key, flat in storages.items()}


def _read_stream(file: IO[bytes]) -> tuple[Any, Storages]:
    """Five pickles (magic number, version, system, state, the storages' keys), and then the storages."""
    for _ in range(3):
        _Unpickler(file).load()
    unpickler = _Unpickler(file)
    state, keys = unpickler.load(), _Unpickler(file).load()
    rest, offset, storages = file.read(), 0, {}
    for key in keys:
        count = int.from_bytes(rest[offset : offset + 8], "little")
        storages[key] = np.frombuffer(rest, unpickler.types[key], count, offset + 8)
        offset += 8 + storages[key].nbytes
    return state, storages
