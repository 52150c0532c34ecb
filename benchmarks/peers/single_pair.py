"""The progressive dense generator of Li et al. 2022, at one stage of its growth.

A batch is one picture, or several crops of it. Batch norm without running statistics is therefore
instance norm, pooled over the crops.
"""

import torch
from torch import nn
from torch.nn import functional

from benchmarks.peers.shared import Settings, Tensors, adam, frozen, initialize, minimize, named


def convolution(inputs: int, outputs: int, size: int, reflect: bool) -> nn.Conv2d:
    mode = "reflect" if reflect and size > 1 else "zeros"
    return nn.Conv2d(inputs, outputs, size, padding=size // 2, padding_mode=mode)


def resize(images: torch.Tensor, size: list[int]) -> torch.Tensor:
    return functional.interpolate(images, size, mode="bilinear")


class Unit(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, size: int, reflect: bool) -> None:
        super().__init__()
        self.conv = convolution(inputs, outputs, size, reflect)
        self.norm = nn.BatchNorm2d(outputs, track_running_stats=False)
        self.activation = nn.LeakyReLU(0.2, True)


class DenseModule(nn.Module):
    def __init__(self, channels: int, reflect: bool) -> None:
        super().__init__()
        self.dense = nn.ModuleList(Unit(count * channels, channels, 3, reflect) for count in (1, 2, 3))
        self.transition = Unit(4 * channels, channels, 1, reflect)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        for layer in self.dense:
            features = torch.cat([features, layer(features)], 1)
        return self.transition(features)


class Generator(nn.Module):
    def __init__(self, channels: int, levels: int, ratio: float, reflect: bool) -> None:
        super().__init__()
        self.head = nn.ModuleList(Unit(3, channels, 3, reflect) for _ in range(levels))
        self.module = nn.ModuleList(DenseModule(channels, reflect) for _ in range(levels))
        self.tail = convolution(channels, 3, 3, reflect)
        self.ratio = ratio

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        pyramid = [images]
        for level in range(1, len(self.head)):
            source = next(s for s in range(level) if s == level - 1 or self.ratio ** (level - s) > 0.49)
            scale = round(self.ratio ** (level - source) * 4096)
            pyramid.append(
                resize(pyramid[source], [(n * scale + 2048) // 4096 for n in pyramid[source].shape[2:]])
            )
        features = None
        for picture, head, module in zip(reversed(pyramid), self.head, self.module, strict=True):
            if features is None:
                features = module(head(picture))
            else:
                enlarged = resize(features, list(picture.shape[2:]))
                features = enlarged + module(enlarged + head(picture))
        return self.tail(features).tanh()


class PlainUnit(nn.Conv2d):
    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return functional.leaky_relu(super().forward(features), 0.2, True)


class Critic(nn.Module):
    def __init__(self, channels: int, norm: bool) -> None:
        super().__init__()
        units = (
            Unit(n, channels, 3, False) if norm else PlainUnit(n, channels, 3) for n in (3, *[channels] * 3)
        )
        self.layer = nn.Sequential(*units)
        self.score = nn.Conv2d(channels, 1, 3, padding=int(norm))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.score(self.layer(images))


def gradient_penalty(critic: Critic, real: torch.Tensor, fake: torch.Tensor, mix: float) -> torch.Tensor:
    overlap = (..., *(slice(min(sides)) for sides in zip(real.shape[2:], fake.shape[2:], strict=True)))
    blend = (mix * real[overlap] + (1 - mix) * fake[overlap]).requires_grad_()
    (gradient,) = torch.autograd.grad(critic(blend).sum(), blend, create_graph=True)
    return ((gradient.square().sum(1) + 1e-12).sqrt() - 1).square().mean()


def cosine_distance(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    first, second = (functional.normalize(images, dim=1, eps=1e-3) for images in (first, second))
    return (1 - (first * second).sum(1)).abs().mean()


def total_variation(images: torch.Tensor) -> torch.Tensor:
    return 2 * (images.diff(dim=2).square().mean() + images.diff(dim=3).square().mean())


def structure(images: torch.Tensor, sources: torch.Tensor) -> torch.Tensor:
    products = torch.cat([images, sources, images.square() + sources.square(), images * sources], 1)
    x, y, squares, xy = functional.avg_pool2d(products, 5, 2).chunk(4, 1)
    return 1 - ((2 * (xy - x * y) + 0.0036) / (squares - x * x - y * y + 0.0036)).mean()


def regions(images: torch.Tensor) -> torch.Tensor:
    """Colour and roughness on a 6×6 grid."""
    detail = images - functional.avg_pool2d(images, 5, 1, 2, count_include_pad=False)
    described = torch.cat([images, detail.abs().sum(1, keepdim=True)], 1)
    for axis in (2, 3):
        cuts = [-(-part * described.shape[axis] // 6) for part in range(1, 6)]
        described = torch.stack([band.mean(axis) for band in described.tensor_split(cuts, axis)], axis)
    return described


def grown(settings: Settings, stage: int) -> Generator:
    model, stages = settings["model"], len(settings["optimizer"]["stage_shares"])
    ratio = settings["data"]["first_scale"] ** (1 / max(stages - 1, 1))
    return Generator(model["channels"], stage % stages + 1, ratio, model["reflect"])


def translator(settings: Settings) -> tuple[nn.Module, Tensors]:
    generator = grown(settings, -1)
    return generator, named(nn.ModuleDict({"a2b": generator}))


class Trainer:
    def __init__(self, settings: Settings, device: str = "cpu", stage: int = -1) -> None:
        """`stage` counts from 0, or from the end if negative."""
        model, self.weights = settings["model"], settings["loss"]
        self.stage, self.age = stage, 0
        self.updates = settings["optimizer"]["updates"]
        self.generators = nn.ModuleDict({name: grown(settings, stage) for name in ("a2b", "b2a")})
        self.critics = nn.ModuleDict(
            {f"critic_{d}": Critic(model["critic_channels"], model["critic_norm"]) for d in "ab"}
        )
        self.generator_adam = adam(self.generators.apply(initialize).to(device), settings)
        self.critic_adam = adam(self.critics.apply(initialize).to(device), settings)

    def tensors(self) -> Tensors:
        return named(self.generators) | named(self.critics)

    def step(self, a: torch.Tensor, b: torch.Tensor, mix: list[list[float]] | None = None) -> Tensors:
        """`mix` is the real picture's share in the penalty's blend: for each update, in a and in b."""
        to_b, to_a, weights = self.generators["a2b"], self.generators["b2a"], self.weights
        critics, reals, fakes = list(self.critics.values()), (a, b), (to_a(b), to_b(a))

        for shares in mix or torch.rand(self.updates, 2).tolist():
            distance = penalty = 0
            for critic, real, fake, share in zip(critics, reals, fakes, shares, strict=True):
                distance += critic(fake.detach()).mean() - critic(real).mean()
                penalty += gradient_penalty(critic, real, fake.detach(), share)
            critic_losses = {"critic": distance, "gradient_penalty": weights["gradient_penalty"] * penalty}
            minimize(self.critic_adam, critic_losses.values())

        with frozen(self.critics):
            for update in range(self.updates):
                fake_a, fake_b = (to_a(b), to_b(a)) if update else fakes
                losses = {"adversarial": -critics[0](fake_a).mean() - critics[1](fake_b).mean()}
                if weights["cycle"]:
                    cycle = functional.l1_loss(to_a(fake_b), a) + functional.l1_loss(to_b(fake_a), b)
                    losses["cycle"] = weights["cycle"] * cycle
                if weights["spatial_correlation"]:
                    cosine = cosine_distance(a, to_a(a)) + cosine_distance(b, to_b(b))
                    losses["spatial_correlation"] = weights["spatial_correlation"] * cosine
                if weights["total_variation"]:
                    roughness = total_variation(fake_a) + total_variation(fake_b)
                    losses["total_variation"] = weights["total_variation"] * roughness
                if weights["structure"] and self.stage != 0:
                    losses["structure"] = weights["structure"] * (structure(fake_a, b) + structure(fake_b, a))
                if weights["layout"] and self.stage == 0:
                    gaps = (
                        functional.mse_loss(regions(x), regions(y)) for x, y in ((fake_a, a), (fake_b, b))
                    )
                    fade = max(1 - self.age / weights["layout_steps"], 0)
                    losses["layout"] = weights["layout"] * fade * sum(gaps)
                minimize(self.generator_adam, losses.values())
        self.age += 1
        return {name: loss.detach() for name, loss in (losses | critic_losses).items()}
