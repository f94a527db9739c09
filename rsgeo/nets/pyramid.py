"""The compact network: MobileNetV4's first stages under a top-down pyramid."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from rsgeo.nets.backbones import MOBILENET_CREDIT, mobilenet
from rsgeo.nets.body import RARE_CLASS_BIAS, Body

_STAGE_CHANNELS = (32, 64, 96, 128)  # at strides 4, 8, 16 and 32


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


class Compact(Body):
    """Gives one logit per class at half the input's resolution."""

    pretraining = MOBILENET_CREDIT

    def __init__(
        self,
        classes: int,
        pretrained: bool,
        widths: Sequence[int],
        dilations: Sequence[Sequence[int]],
    ) -> None:
        super().__init__()
        backbone = mobilenet(pretrained)
        self.size_multiple = 2 ** (len(widths) + 1)
        self.stem = nn.Sequential(backbone.conv_stem, backbone.bn1)
        self.stages = nn.ModuleList(backbone.blocks[: len(widths)])
        self.laterals = nn.ModuleList(
            nn.Conv2d(channels, width, 1)
            for channels, width in zip(_STAGE_CHANNELS, widths, strict=False)
        )
        self.narrowings = nn.ModuleList(
            nn.Conv2d(coarse, fine, 1, bias=False) for fine, coarse in pairwise(widths)
        )
        self.levels = nn.ModuleList(_Level(*level) for level in zip(widths, dilations, strict=True))
        self.head = nn.Conv2d(widths[0], 4 * classes, 3, padding=1)
        self.head.get_parameter("bias").data.fill_(RARE_CLASS_BIAS)

    def forward(self, image: Tensor) -> Tensor:
        features = self.stem(image)
        skips = []
        for stage, lateral in zip(self.stages, self.laterals, strict=True):
            features = stage(features)
            skips.append(lateral(features))
        features = self.levels[-1](skips[-1])
        for index in reversed(range(len(self.narrowings))):
            coarse = functional.interpolate(
                self.narrowings[index](features), scale_factor=2.0, mode="bilinear"
            )
            features = self.levels[index](skips[index] + coarse)
        return functional.pixel_shuffle(self.head(features), 2)
