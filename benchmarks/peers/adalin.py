"""The style-disentangled AdaLIN model of Cai, Wei and Sun."""

import torch
from torch import nn
from torch.nn import functional

from benchmarks.peers.shared import Settings, Tensors, adam, frozen, initialize, minimize, named


def convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, padding_mode="reflect")


class AdaLIN(nn.Module):
    def __init__(self, width: int, learn_rho: bool) -> None:
        super().__init__()
        self.rho = nn.Parameter(torch.full((width,), 0.9 if learn_rho else 1.0), requires_grad=learn_rho)

    def forward(self, features: torch.Tensor, gamma: torch.Tensor, beta: torch.Tensor) -> torch.Tensor:
        mixed = functional.instance_norm(features)
        if self.rho.requires_grad:
            mixed = torch.lerp(functional.group_norm(features, 1), mixed, self.rho[:, None, None])
        return torch.addcmul(beta[:, :, None, None], gamma[:, :, None, None], mixed)


class Unit(nn.Module):
    def __init__(self, conv: nn.Conv2d, norm: nn.Module | None = None) -> None:
        super().__init__()
        self.conv, self.norm = conv, norm

    def forward(self, features: torch.Tensor, *style: torch.Tensor) -> torch.Tensor:
        features = self.conv(features)
        return features if self.norm is None else self.norm(features, *style)


class ResidualBlock(nn.Module):
    def __init__(self, width: int, first_norm: nn.Module, last_norm: nn.Module) -> None:
        super().__init__()
        self.first = Unit(convolution(width, width, 3), first_norm)
        self.last = Unit(convolution(width, width, 3), last_norm)

    def forward(self, features: torch.Tensor, *style: torch.Tensor) -> torch.Tensor:
        return features + self.last(self.first(features, *style).relu_(), *style)


class ContentEncoder(nn.Module):
    def __init__(self, channels: int, blocks: int) -> None:
        super().__init__()

        def norm(width: int) -> nn.Module:
            return nn.InstanceNorm2d(width, affine=True)

        width = 4 * channels
        self.head = Unit(convolution(3, channels, 7))
        self.down = nn.ModuleList(
            Unit(convolution(c, 2 * c, 3, 2), norm(2 * c)) for c in (channels, 2 * channels)
        )
        self.block = nn.Sequential(*(ResidualBlock(width, norm(width), norm(width)) for _ in range(blocks)))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = functional.leaky_relu_(self.head(images), 0.01)
        for layer in self.down:
            features = layer(features).relu_()
        return self.block(features)


class StyleEncoder(nn.Module):
    def __init__(self, channels: int, style_size: int) -> None:
        super().__init__()
        self.head = Unit(convolution(3, channels, 7))
        self.down = nn.ModuleList(
            Unit(convolution(inputs * channels, outputs * channels, 4, 2))
            for inputs, outputs in ((1, 2), (2, 4), (4, 4), (4, 4))
        )
        self.code = nn.Linear(4 * channels, style_size)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        for layer in (self.head, *self.down):
            features = layer(features).relu_()
        return self.code(features.mean((2, 3)))


class Decoder(nn.Module):
    def __init__(self, channels: int, blocks: int, style_size: int, learn_rho: bool) -> None:
        super().__init__()
        width = 4 * channels
        self.mlp = nn.ModuleList([nn.Linear(style_size, width), nn.Linear(width, width)])
        self.gamma = nn.ModuleList(nn.Linear(width, width) for _ in range(blocks))
        self.beta = nn.ModuleList(nn.Linear(width, width) for _ in range(blocks))
        self.block = nn.ModuleList(
            ResidualBlock(width, AdaLIN(width, learn_rho), AdaLIN(width, learn_rho)) for _ in range(blocks)
        )
        self.up = nn.ModuleList(
            Unit(convolution(2 * c, c, 3), nn.GroupNorm(1, c)) for c in (2 * channels, channels)
        )
        self.tail = convolution(channels, 3, 7)

    def forward(self, features: torch.Tensor, style: torch.Tensor) -> torch.Tensor:
        for layer in self.mlp:
            style = layer(style).relu_()
        for block, gamma, beta in zip(self.block, self.gamma, self.beta, strict=True):
            features = block(features, 1 + gamma(style), beta(style))
        for layer in self.up:
            features = layer(functional.interpolate(features, scale_factor=2)).relu_()
        return self.tail(features).tanh()


class Discriminator(nn.Module):
    def __init__(self, channels: int, scales: int) -> None:
        super().__init__()
        widths = [3, channels, 2 * channels, 4 * channels, 8 * channels]

        def stack() -> nn.ModuleList:
            layers = [
                convolution(inputs, outputs, 4, 2)
                for inputs, outputs in zip(widths, widths[1:], strict=False)
            ]
            return nn.ModuleList(map(nn.utils.spectral_norm, [*layers, nn.Conv2d(widths[-1], 1, 1)]))

        self.scale = nn.ModuleList(stack() for _ in range(scales))

    def forward(self, images: torch.Tensor) -> list[torch.Tensor]:
        scores = []
        for *hidden, score in self.scale:
            if scores:
                # The windows of MUNIT-Tensorflow's pool: on an even side they start at the first pixel.
                padding = [side % 2 for side in images.shape[2:]]
                images = functional.avg_pool2d(images, 3, 2, padding, ceil_mode=True, count_include_pad=False)
            features = images
            for layer in hidden:
                features = functional.leaky_relu_(layer(features), 0.2)
            scores.append(score(features))
        return scores


class TypicalStyle(nn.Module):
    """From a to b with a style code of zeros."""

    def __init__(self, channels: int, blocks: int, style_size: int, learn_rho: bool) -> None:
        super().__init__()
        self.content = ContentEncoder(channels, blocks)
        self.decoder_b = Decoder(channels, blocks, style_size, learn_rho)
        self.style_size = style_size

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.decoder_b(self.content(images), images.new_zeros(len(images), self.style_size))


def translator(settings: Settings) -> tuple[nn.Module, Tensors]:
    model = settings["model"]
    generator = TypicalStyle(
        model["channels"], model["blocks"], model["style_size"], model["norm"] == "adalin"
    )
    return generator, named(generator)


class Trainer:
    def __init__(self, settings: Settings, device: str = "cpu") -> None:
        model, self.weights = settings["model"], settings["loss"]
        channels, blocks, self.style_size = model["channels"], model["blocks"], model["style_size"]
        self.generators = nn.ModuleDict({"content": ContentEncoder(channels, blocks)})
        self.discriminators = nn.ModuleDict()
        for d in "ab":
            self.generators[f"style_{d}"] = StyleEncoder(channels, self.style_size)
            self.generators[f"decoder_{d}"] = Decoder(
                channels, blocks, self.style_size, model["norm"] == "adalin"
            )
            self.discriminators[f"discriminator_{d}"] = Discriminator(
                model["discriminator_channels"], model["discriminator_scales"]
            )
        self.generator_adam = adam(self.generators.apply(initialize).to(device), settings)
        self.discriminator_adam = adam(self.discriminators.apply(initialize).to(device), settings)
        self.rhos = [layer.rho for layer in self.generators.modules() if isinstance(layer, AdaLIN)]

    def tensors(self) -> Tensors:
        return named(self.generators) | named(self.discriminators)

    def step(self, a: torch.Tensor, b: torch.Tensor, z: torch.Tensor | None = None) -> Tensors:
        """`z` is the step's random style code, [N, style_size]."""
        if z is None:
            z = torch.randn(len(a), self.style_size, device=a.device)
        real, other, encode = {"a": a, "b": b}, {"a": "b", "b": "a"}, self.generators["content"]
        encode_style = {d: self.generators[f"style_{d}"] for d in "ab"}
        decode = {d: self.generators[f"decoder_{d}"] for d in "ab"}

        content = {d: encode(real[d]) for d in "ab"}
        style = {d: encode_style[d](real[d]) for d in "ab"}
        swapped = {d: decode[d](content[other[d]], style[d]) for d in "ab"}
        drawn = {d: decode[d](content[other[d]], z) for d in "ab"}

        discriminator = 0
        for d in "ab":
            on_real, *on_fakes = self._judge(d, [real[d], swapped[d].detach(), drawn[d].detach()], [1, 0, 0])
            discriminator += 2 * on_real + sum(on_fakes)
        minimize(self.discriminator_adam, [discriminator])

        l1 = functional.l1_loss
        with frozen(self.discriminators):
            terms = {
                "adversarial": [sum(self._judge(d, [swapped[d], drawn[d]], [1, 1])) for d in "ab"],
                "reconstruction": [l1(decode[d](content[d], style[d]), real[d]) for d in "ab"],
                "cycle": [
                    l1(decode[d](encode(swapped[other[d]]), encode_style[d](swapped[d])), real[d])
                    for d in "ab"
                ],
                "latent": [l1(encode_style[d](drawn[d]), z) for d in "ab"],
                "regularizer": [content[d].square().mean() + style[d].square().mean() for d in "ab"],
            }
            losses = {name: self.weights[name] * sum(pair) for name, pair in terms.items()}
            minimize(self.generator_adam, losses.values())
        for rho in self.rhos:
            rho.data.clamp_(0, 1)
        return {name: loss.detach() for name, loss in (losses | {"discriminator": discriminator}).items()}

    def _judge(self, domain: str, groups: list[torch.Tensor], targets: list[int]) -> list[torch.Tensor]:
        """Each group's least-squares loss, summed over the scales, from one pass."""
        scales = [
            s.chunk(len(groups)) for s in self.discriminators[f"discriminator_{domain}"](torch.cat(groups))
        ]
        return [
            sum((scale[index] - target).square().mean() for scale in scales)
            for index, target in enumerate(targets)
        ]
