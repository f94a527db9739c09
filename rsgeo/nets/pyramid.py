"""A convolutional backbone, and perhaps DINOv2 beside it, under a top-down pyramid."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from rsgeo.nets.backbones import BACKBONES
from rsgeo.nets.body import RARE_CLASS_BIAS, Body
from rsgeo.nets.dino import CREDIT as DINO_CREDIT
from rsgeo.nets.dino import Dino

_DINO_LEVELS = (1, 2)  # the pyramid's, at strides 8 and 16


def _convolution(channels: int, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(channels, channels, 3, padding=dilation, dilation=dilation, bias=False),
        nn.BatchNorm2d(channels),
        nn.ReLU(inplace=True),
    )


class _Level(nn.Module):
    """Mixes one level of the pyramid. Dilated residual steps see along a road, past trees."""

    def __init__(self, channels: int, dilations: Sequence[int]) -> None:
        super().__init__()
        self.mix = _convolution(channels)
        self.context = nn.ModuleList(_convolution(channels, dilation) for dilation in dilations)

    def forward(self, features: Tensor) -> Tensor:
        features = self.mix(features)
        for step in self.context:
            features = features + step(features)
        return features


class _TokenLateral(nn.Module):
    """Normalises and narrows a stage's features, with their channels last."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.norm, self.linear = nn.LayerNorm(channels), nn.Linear(channels, width)

    def forward(self, features: Tensor) -> Tensor:
        tokens: Tensor = self.linear(self.norm(features.permute(0, 2, 3, 1)))
        return tokens.permute(0, 3, 1, 2)


class Pyramid(Body):
    """Gives `planes` logits per class at half the input's resolution."""

    def __init__(
        self,
        classes: int,
        pretrained: bool,
        widths: Sequence[int],
        dilations: Sequence[Sequence[int]],
        backbone: str = "mobilenet",
        dino: Mapping[str, int] | None = None,
        planes: int = 1,
        exclusive: bool = False,
    ) -> None:
        super().__init__()
        self.has_background = not exclusive
        source = BACKBONES[backbone](pretrained)
        self.credits = (source.credit, DINO_CREDIT) if dino else (source.credit,)
        self.backbone_rate = source.learning_rate
        self.pretrained_damping = source.pretrained_damping
        self.stem = source.stem
        self.stages = nn.ModuleList(source.stages[: len(widths)])
        if backbone == "convnext":  # the gradients of its depthwise layers are most of a step
            self.frozen_on_cpu = tuple(n for n, _ in self.named_modules() if n.endswith("conv_dw"))
        self.laterals = nn.ModuleList(
            nn.Conv2d(*sizes, 1) if source.is_normalised else _TokenLateral(*sizes)
            for sizes in zip(source.channels, widths, strict=False)
        )
        self.dino = Dino(pretrained, **dino) if dino else None
        if self.dino:
            self.dino_laterals = nn.ModuleList(
                nn.Linear(self.dino.channels, widths[level]) for level in _DINO_LEVELS
            )
        self.narrowings = nn.ModuleList(
            nn.Conv2d(coarse, fine, 1, bias=False) for fine, coarse in pairwise(widths)
        )
        self.levels = nn.ModuleList(_Level(*level) for level in zip(widths, dilations, strict=True))
        self.head = nn.Conv2d(widths[0], 4 * classes * planes, 3, padding=1)
        self.head.get_parameter("bias").data.fill_(RARE_CLASS_BIAS * self.has_background)

    def activate(self, raw: Tensor) -> Tensor:
        return raw.sigmoid() if self.has_background else raw.softmax(1)

    def forward(self, image: Tensor) -> Tensor:
        features = self.stem(image)
        skips = []
        for stage, lateral in zip(self.stages, self.laterals, strict=True):
            features = stage(features)
            skips.append(lateral(features))
        if self.dino:
            tokens = self.dino(image)
            for level, lateral in zip(_DINO_LEVELS, self.dino_laterals, strict=True):
                planes, size = lateral(tokens).permute(0, 3, 1, 2), skips[level].shape[2:]
                skips[level] = skips[level] + functional.interpolate(planes, size, mode="bilinear")
        features = self.levels[-1](skips[-1])
        for index in reversed(range(len(self.narrowings))):
            coarse = functional.interpolate(
                self.narrowings[index](features), scale_factor=2.0, mode="bilinear"
            )
            features = self.levels[index](skips[index] + coarse)
        return functional.pixel_shuffle(self.head(features), 2)
