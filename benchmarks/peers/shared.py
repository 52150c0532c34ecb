"""What the peers have in common: the papers' first weights and Adam, and tf_i2i's weight layout."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn

Settings = Mapping[str, Any]
Tensors = dict[str, torch.Tensor]
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def initialize(module: nn.Module) -> None:
    """For `Module.apply`."""
    if isinstance(module, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
        nn.init.normal_(getattr(module, "weight_orig", module.weight), 0, 0.02)
        nn.init.zeros_(module.bias)


def adam(networks: nn.Module, settings: Settings) -> torch.optim.Adam:
    optimizer = settings["optimizer"]
    betas = optimizer["beta_1"], optimizer["beta_2"]
    return torch.optim.Adam(networks.parameters(), optimizer["learning_rate"], betas, fused=True)


def minimize(optimizer: torch.optim.Optimizer, losses: Iterable[torch.Tensor]) -> None:
    optimizer.zero_grad()
    sum(losses).backward()
    optimizer.step()


@contextmanager
def frozen(networks: nn.Module) -> Iterator[None]:
    """Saves the work of a discriminator's own gradients during the generators' update."""
    networks.requires_grad_(False)
    yield
    networks.requires_grad_(True)


def named(networks: nn.Module) -> Tensors:
    """The tensors under tf_i2i's names: "block.0.first.conv.weight" is "block_0/first/conv/kernel"."""
    tensors = {}
    for path, layer in networks.named_modules():
        name = re.sub(r"\.(\d)", r"_\1", path).replace(".", "/")
        tensors |= layer_tensors(name, layer)
    return tensors


def layer_tensors(name: str, layer: nn.Module) -> Tensors:
    if hasattr(layer, "rho"):
        own = {"rho": layer.rho}
    elif hasattr(layer, "weight_orig"):
        own = {"conv/kernel": layer.weight_orig, "conv/bias": layer.bias, "vector": layer.weight_u}
    elif getattr(layer, "weight", None) is None:
        own = {}
    elif layer.weight.ndim == 1:
        own = {"gamma": layer.weight, "beta": layer.bias}
    else:
        own = {"kernel": layer.weight, "bias": layer.bias}
    return {f"{name}/{suffix}": tensor for suffix, tensor in own.items()}


@torch.no_grad()
def load(tensors: Tensors, weights: Mapping[str, np.ndarray]) -> None:
    """Fills every one of `tensors` from tf_i2i's weights."""
    for name, tensor in tensors.items():
        weight = torch.tensor(np.asarray(weights[name]))
        _in_keras_layout(tensor).copy_(weight.flatten() if tensor.ndim == 1 else weight)


def gradients(tensors: Tensors) -> dict[str, np.ndarray]:
    """The gradients of the last update, in tf_i2i's layout."""
    return {
        name: _in_keras_layout(tensor.grad).cpu().numpy()
        for name, tensor in tensors.items()
        if tensor.grad is not None
    }


def _in_keras_layout(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.permute({1: (0,), 2: (1, 0), 4: (2, 3, 1, 0)}[tensor.ndim])
