"""The ImageNet networks that the architectures start from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import timm
import torch
from torch import Tensor, nn

from rsgeo.nets.swin_layers import Merging, WindowBlock

MOBILENET_CREDIT = "Initial weights: MobileNetV4 from timm (Apache-2.0), trained on ImageNet-1k"
CONVNEXT_CREDIT = "Initial weights: ConvNeXt from timm (Apache-2.0), trained on ImageNet-22k"
SWIN_CREDIT = "Initial weights: Swin Transformer from timm (MIT), trained on ImageNet-22k and -1k"
SWIN_CHANNELS = (96, 192, 384, 768)


class _Depthwise(nn.Conv2d):
    """Stays in float32 on the CPU, where its backward pass in bfloat16 is up to 15 times slower."""

    def forward(self, features: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(features)
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float()).to(features.dtype)


@dataclass(frozen=True)
class Backbone:
    """Its stages give features at strides 4, 8, 16 and so on."""

    stem: nn.Module
    stages: Sequence[nn.Module]
    channels: Sequence[int]
    credit: str
    learning_rate: float  # as a share of the decoder's
    is_normalised: bool  # whether its stages end in a normalisation
    pretrained_damping: float = 1.0  # of that rate, in a run that starts from ImageNet's weights


def mobilenet(pretrained: bool) -> Backbone:
    network: Any = timm.create_model(
        "mobilenetv4_conv_small.e2400_r224_in1k", pretrained=pretrained
    )
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.__class__ = _Depthwise
    stem = nn.Sequential(network.conv_stem, network.bn1)
    # Its pretrained weights are so small that the decoder's rate would soon wipe them out.
    return Backbone(stem, network.blocks[:4], (32, 64, 96, 128), MOBILENET_CREDIT, 1.0, True, 0.1)


def convnext(pretrained: bool) -> Backbone:
    """ConvNeXt-T's first three stages. The fourth would double the file, and adds little."""
    network: Any = timm.create_model(
        "convnext_tiny.fb_in22k", pretrained=pretrained, drop_path_rate=0.15
    )
    return Backbone(network.stem, network.stages[:3], (96, 192, 384), CONVNEXT_CREDIT, 0.15, False)


BACKBONES = {"mobilenet": mobilenet, "convnext": convnext}


def swin(pretrained: bool, depths: Sequence[int], window: int = 7, patch: int = 4) -> Any:
    """The first blocks of each stage of Swin-T, or if need be of Swin-S, for any input size."""
    size = "small" if depths[2] > 6 else "tiny"
    network: Any = timm.create_model(
        f"swin_{size}_patch4_window7_224.ms_in22k_ft_in1k",
        pretrained=pretrained,
        pretrained_strict=False,
        window_size=window,
        patch_size=patch,
        img_size=112 * patch,
        strict_img_size=False,
        drop_path_rate=0.0,
    )
    for stage, depth in zip(network.layers, depths, strict=True):
        stage.blocks = nn.Sequential(*map(WindowBlock, stage.blocks[:depth]))
    for stage in network.layers[1:]:
        stage.downsample = Merging(stage.downsample)
    return network
