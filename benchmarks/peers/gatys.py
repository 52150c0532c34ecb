"""Gatys style transfer in eager PyTorch, as its tutorials and neural-style write it.

    python benchmarks/peers/gatys.py --input=photo.jpg --style=painting.jpg --output=out.png

runs the usual 1,000 L-BFGS iterations at 512 px, on a GPU if there is one.
"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

DEPTHS = {16: (2, 2, 3, 3, 1), 19: (2, 2, 4, 4, 1)}
WEIGHTS = {
    "content": 1,
    "content_blocks": (0, 0, 0, 1),
    "smoothness": 0.3,
    "style_blocks": (1, 1, 1, 0.5, 0.1),
}


class VGG(nn.Module):
    """torchvision's `features` up to relu5_1, on [N, 3, H, W] in [-1, 1]."""

    def __init__(self, state: Mapping[str, torch.Tensor], rates: Sequence[int] = (1, 1, 1, 1, 1)) -> None:
        super().__init__()
        self.features, self.taps = nn.Sequential(), {}
        for block, (depth, rate) in enumerate(
            zip(DEPTHS[19 if "features.16.bias" in state else 16], rates, strict=True), 1
        ):
            if block > 1:
                self.features.append(nn.MaxPool2d(2))
            for index in range(1, depth + 1):
                outputs, inputs = state[f"features.{len(self.features)}.weight"].shape[:2]
                self.features.append(nn.Conv2d(inputs, outputs, 3, padding=rate, dilation=rate))
                self.taps[len(self.features)] = f"relu{block}_{index}"
                self.features.append(nn.ReLU(inplace=True))
        self.load_state_dict({name: state[name] for name in self.state_dict()})
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.register_buffer("deviation", torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))
        self.requires_grad_(False)

    def forward(self, images: torch.Tensor) -> dict[str, torch.Tensor]:
        features, taps = ((images + 1) / 2 - self.mean) / self.deviation, {}
        for place, layer in enumerate(self.features):
            features = layer(features)
            if place in self.taps:
                taps[self.taps[place]] = features
        return taps


def gram(features: torch.Tensor) -> torch.Tensor:
    rows = features.flatten(2)
    return rows @ rows.mT / rows.shape[2]


def make_loss(
    vgg: VGG, photo: torch.Tensor, style: torch.Tensor, weights: Mapping[str, Any]
) -> Callable[[torch.Tensor], torch.Tensor]:
    """Each term is relative to its target's squared norm: neural-style's weights fit only Caffe's VGG."""
    terms = []
    for term, picture, statistic, index in ("content", photo, nn.Identity(), 2), ("style", style, gram, 1):
        taps, shares = vgg(picture), weights[f"{term}_blocks"]
        for block, share in enumerate(shares, 1):
            if share:
                target = statistic(taps[name := f"relu{block}_{index}"])
                weight = weights[term] * share / sum(shares) / target.square().mean()
                terms.append((name, statistic, target, weight))

    def loss(image: torch.Tensor) -> torch.Tensor:
        taps = vgg(image)
        total = 2 * weights["smoothness"] * sum(image.diff(dim=axis).square().mean() for axis in (2, 3))
        for name, statistic, target, weight in terms:
            total = total + weight * functional.mse_loss(statistic(taps[name]), target)
        return total

    return loss


def make_iteration(
    loss: Callable[[torch.Tensor], torch.Tensor], image: torch.Tensor, history: int = 100
) -> Callable[[], float]:
    """Each call is one L-BFGS iteration without a line search, and changes `image` in place."""
    optimizer = torch.optim.LBFGS(
        [image.requires_grad_()], max_iter=1, history_size=history, tolerance_grad=-1, tolerance_change=-1
    )

    def closure() -> torch.Tensor:
        optimizer.zero_grad()
        total = 1e6 * loss(image)  # L-BFGS has thresholds that suit neural-style's large losses.
        total.backward()
        return total.detach()

    return lambda: optimizer.step(closure).item() / 1e6


def neural_style(
    weights: str,
    photo: Image.Image,
    style: Image.Image,
    side: int = 512,
    iterations: int = 1000,
    start: str = "noise",
    style_weight: float = 15.0,
    rates: Sequence[int] = (1, 1, 1, 1, 1),
) -> Image.Image:
    """neural-style's usual run: plain VGG, one scale, both pictures at one long side, from faint noise."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    content, painting = (to_tensor(picture, side).to(device) for picture in (photo, style))
    loss = make_loss(
        VGG(load_file(weights), rates).to(device), content, painting, WEIGHTS | {"style": style_weight}
    )
    torch.manual_seed(0)
    image = content.clone() if start == "photo" else 0.01 * torch.randn_like(content)
    iterate = make_iteration(loss, image)
    for _ in range(iterations):
        iterate()
    pixels = ((image.detach()[0].permute(1, 2, 0) + 1) * 127.5).round().clamp(0, 255)
    return Image.fromarray(pixels.byte().cpu().numpy())


def to_tensor(picture: Image.Image, side: int) -> torch.Tensor:
    size = [round(length * side / max(picture.size)) for length in picture.size]
    pixels = np.array(picture.convert("RGB").resize(size, Image.Resampling.BICUBIC))
    return torch.from_numpy(pixels).permute(2, 0, 1)[None].contiguous() / 127.5 - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("input", "style", "output"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--weights", help="VGG16 or VGG19 as .safetensors; by default from the model hub")
    parser.add_argument("--side", type=int, default=512)
    parser.add_argument("--iterations", type=int, default=1000)
    parser.add_argument("--start", choices=["noise", "photo"], default="noise")
    parser.add_argument("--style_weight", type=float, default=15.0)
    flags = parser.parse_args()
    if not flags.weights:
        from huggingface_hub import hf_hub_download

        flags.weights = hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors")
    pictures = Image.open(flags.input), Image.open(flags.style)
    settings = flags.side, flags.iterations, flags.start, flags.style_weight
    neural_style(flags.weights, *pictures, *settings).save(flags.output)


if __name__ == "__main__":
    main()
