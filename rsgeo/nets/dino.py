"""DINOv2 as a frozen source of features that hold on unfamiliar imagery."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

CREDIT = "Initial weights: DINOv2 (Meta AI, Apache-2.0), trained without labels on LVD-142M"
_PATCH, _WIDTH = 14, 384
_BLOCKS_PER_TAP = 3


class Dino(nn.Module):
    """Sees squares of `tile` pixels, each on its own, as `tokens` by `tokens` patches.

    Attention then costs the same per pixel in a window of any size, and spans the same ground
    in training as in prediction.
    """

    def __init__(self, pretrained: bool, tile: int, tokens: int, blocks: int) -> None:
        super().__init__()
        self.tile, self.tokens = tile, tokens
        self.channels = _WIDTH * (blocks // _BLOCKS_PER_TAP)
        source: Any = timm.create_model(
            "vit_small_patch14_dinov2.lvd142m", pretrained=pretrained, img_size=_PATCH * tokens
        )
        self.embed = nn.Linear(3 * _PATCH**2, _WIDTH)
        self.embed.weight.data = source.patch_embed.proj.weight.data.flatten(1)
        self.embed.bias.data = source.patch_embed.proj.bias.data
        self.class_token = nn.Parameter(source.cls_token.data[0] + source.pos_embed.data[0, :1])
        self.positions = nn.Parameter(source.pos_embed.data[0, 1:].clone())
        self.blocks = nn.ModuleList(map(_without_layer_scale, source.blocks[:blocks]))
        self.requires_grad_(False)

    def forward(self, image: Tensor) -> Tensor:
        """The normalised tokens of every third block, as (batch, rows, columns, channels)."""
        rows, columns = (side // self.tile for side in image.shape[2:])
        side = self.tokens
        size = [count * side * _PATCH for count in (rows, columns)]
        patches = functional.interpolate(image, size, mode="bilinear")
        patches = patches.reshape(-1, 3, rows, side, _PATCH, columns, side, _PATCH)
        patches = patches.permute(0, 2, 5, 3, 6, 1, 4, 7).reshape(-1, side**2, 3 * _PATCH**2)
        tokens = self.embed(patches)
        tokens = tokens + self.positions.to(tokens.dtype)
        first = self.class_token.to(tokens.dtype).expand(tokens.shape[0], 1, _WIDTH)
        tokens, taps = torch.cat([first, tokens], dim=1), []
        for number, block in enumerate(self.blocks, start=1):
            tokens = block(tokens)
            if number % _BLOCKS_PER_TAP == 0:
                taps.append(functional.layer_norm(tokens[:, 1:], (_WIDTH,)))
        tiles = torch.cat(taps, dim=2).reshape(-1, rows, columns, side, side, self.channels)
        return tiles.transpose(2, 3).reshape(-1, rows * side, columns * side, self.channels)


def _without_layer_scale(block: Any) -> nn.Module:
    """Folded into the linear layers, it costs no pass over the tokens."""
    for linear, scale in ((block.attn.proj, block.ls1), (block.mlp.fc2, block.ls2)):
        linear.weight.data *= scale.gamma.data[:, None]
        linear.bias.data *= scale.gamma.data
    block.ls1 = block.ls2 = nn.Identity()
    return block
