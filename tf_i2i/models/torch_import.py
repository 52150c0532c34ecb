"""From a generator checkpoint of pytorch-CycleGAN-and-pix2pix to a model folder, without TensorFlow."""

import re
from pathlib import Path

import numpy as np

from tf_i2i.config import TrainingConfig, load_config
from tf_i2i.errors import UserError
from tf_i2i.files import PathLike, atomic, check_writable, typed_path
from tf_i2i.models.stored import save_model
from tf_i2i.models.torch_files import read_state_dict

State = dict[str, np.ndarray]
# Older files carry these, and the original drops them too: its instance norm uses each picture's statistics.
UNUSED = ("running_mean", "running_var", "num_batches_tracked")


def import_checkpoint(checkpoint: PathLike, output: PathLike) -> TrainingConfig:
    """Writes the generator as the a2b direction of a new model folder, and returns its config."""
    source, folder = typed_path(checkpoint), typed_path(output)
    if not source.is_file():
        raise UserError(f"{source} is not a file; give one generator, such as latest_net_G_A.pth")
    check_writable(folder, folder=True)
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty; give a new folder as the output")
    state = _read(source)
    if other := _other_architecture(state):
        raise UserError(f"{source} holds {other}; only CycleGAN's ResNet generator can be imported")

    channels = state["model.1.weight"].shape[0]
    blocks = sum(key.endswith(".conv_block.1.weight") for key in state)
    tensors = _convert(state, channels, blocks, source)
    config = load_config(
        "cyclegan", {"directions": ["a2b"], "model": {"channels": channels, "blocks": blocks}}
    )
    assert isinstance(config, TrainingConfig)
    if folder.exists():
        save_model(folder, config, tensors)
    else:
        with atomic(folder) as partial:
            save_model(partial, config, tensors)
    return config


def _read(source: Path) -> State:
    # DataParallel and torch.compile each put a prefix on every key.
    return {
        re.sub(r"^(module\.|_orig_mod\.)+", "", key): tensor
        for key, tensor in read_state_dict(source).items()
        if not key.endswith(UNUSED)
    }


def _other_architecture(state: State) -> str | None:
    """What the keys show the network to be, if that is not the generator that we compute."""
    kernels = [tensor.shape for tensor in state.values() if tensor.ndim == 4]
    if any(key.startswith("model.model.") for key in state):
        return "a U-Net generator"
    if kernels and kernels[-1][0] == 1 and ("model.0.weight" in state or "net.0.weight" in state):
        return "a discriminator (the generators' files have G in their names)"
    if any(key.endswith(".filt") for key in state):
        return "CUT's generator, with antialiased resampling"
    head = state.get("model.1.weight")
    if head is None or head.shape[2:] != (7, 7) or not any(".conv_block." in key for key in state):
        return f"an unknown network, whose first key is '{next(iter(state), '')}'"
    if "model.2.weight" in state:
        return "a generator with batch norm or affine instance norm"
    if "model.1.bias" not in state:
        return "a generator without instance norm (--norm=none)"
    if not any(key.endswith(".conv_block.1.weight") for key in state):
        return "a generator whose blocks pad with zeros"
    ends = [shape for shape in kernels if shape[2:] == (7, 7) and shape[1] == head.shape[0]]
    if ends and (head.shape[1], ends[-1][0]) != (3, 3):
        return f"a generator from {head.shape[1]} channels to {ends[-1][0]}, not from RGB to RGB"
    return None


def _convert(state: State, channels: int, blocks: int, source: Path) -> State:
    width, end = 4 * channels, 10 + blocks
    last = 6 if "model.10.conv_block.6.weight" in state else 5  # Dropout takes a place, and no weights.
    # Our name, their name, their kernel's shape, and the length of the bias.
    layers = [
        ("head/conv", "1", (channels, 3, 7, 7), channels),
        ("down_0/conv", "4", (2 * channels, channels, 3, 3), 2 * channels),
        ("down_1/conv", "7", (width, 2 * channels, 3, 3), width),
        *(
            (f"block_{index}/{half}/conv", f"{10 + index}.conv_block.{place}", (width, width, 3, 3), width)
            for index in range(blocks)
            for half, place in (("first", 1), ("last", last))
        ),
        ("up_0/conv", f"{end}", (width, 2 * channels, 3, 3), 2 * channels),
        ("up_1/conv", f"{end + 3}", (2 * channels, channels, 3, 3), channels),
        ("tail", f"{end + 7}", (3, channels, 7, 7), 3),
    ]
    left, tensors = dict(state), {}

    def take(key: str, shape: tuple[int, ...]) -> np.ndarray:
        if key not in left or left[key].shape != shape:
            raise UserError(f"{source} holds a changed ResNet generator: it has no '{key}' of shape {shape}")
        if not np.isfinite(left[key]).all():
            raise UserError(f"'{key}' in {source} is not finite: its training diverged")
        return left.pop(key)

    for ours, theirs, shape, outputs in layers:
        # The same permutation suits transposed kernels, which both libraries store with channels swapped.
        tensors[f"a2b/{ours}/kernel"] = take(f"model.{theirs}.weight", shape).transpose(2, 3, 1, 0)
        tensors[f"a2b/{ours}/bias"] = take(f"model.{theirs}.bias", (outputs,))
    if left:
        raise UserError(f"{source} holds a changed ResNet generator: it also has '{next(iter(left))}'")
    return tensors
