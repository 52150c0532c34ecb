"""Eager PyTorch's side. Each function sets up, and returns the work to time."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from PIL import Image

from benchmarks.peers import gatys
from benchmarks.peers.shared import DEVICE
from benchmarks.peers.translate import load
from tf_i2i.networks.pretrained import load_tensors
from tf_i2i.networks.vgg_weights import tensor_names

Work = Callable[[], Any]


def training_step(config: str, stage: int, batch_file: str) -> Work:
    settings, batch = yaml.safe_load(Path(config).read_bytes()), np.load(batch_file)
    module = importlib.import_module(f"benchmarks.peers.{settings['method']}")
    trainer = module.Trainer(
        settings, DEVICE, **({"stage": stage} if settings["method"] == "single_pair" else {})
    )
    a, b = (
        torch.tensor(batch[d], device=DEVICE).flatten(0, -4).permute(0, 3, 1, 2).contiguous() for d in "ab"
    )
    return lambda: [float(loss) for loss in trainer.step(a, b).values()]


def gatys_iteration(config: str, photo: str, style: str) -> Work:
    settings, pictures = yaml.safe_load(Path(config).read_bytes()), [Image.open(photo), Image.open(style)]
    tensors = load_tensors(settings["vgg"]["weights"], tensor_names("vgg16"))
    vgg = gatys.VGG(
        {name: torch.tensor(tensor) for name, tensor in tensors.items()}, settings["vgg"]["rates"]
    )
    content, painting = (gatys.to_tensor(picture, max(picture.size)).to(DEVICE) for picture in pictures)
    loss = gatys.make_loss(vgg.to(DEVICE), content, painting, settings["loss"])
    return gatys.make_iteration(loss, content.clone(), settings["optimizer"]["history"])


def translation(model: str, picture: str) -> Work:
    translate, pixels = load(Path(model)), np.asarray(Image.open(picture).convert("RGB"))
    return lambda: translate(pixels)
