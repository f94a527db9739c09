"""Swin's layers, with timm's weights and answers but fewer passes over the tokens."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rsgeo.arrays import Array

_APART = -100.0  # added to the attention between tokens that only the shift made neighbours


class WindowBlock(nn.Module):
    """One gather does the shift, the padding and the division into windows; another undoes them."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.norm1, self.attn, self.norm2, self.mlp = (
            block.norm1,
            block.attn,
            block.norm2,
            block.mlp,
        )
        self.window, self.shift = block.window_size[0], block.shift_size[0]

    def forward(self, tokens: Tensor) -> Tensor:
        _, height, width, channels = tokens.shape
        layout = _layout if torch.compiler.is_exporting() else _layout_kept
        order, back, regions = layout(height, width, self.window, self.shift, tokens.device)
        tokens = tokens.reshape(-1, height * width, channels)
        normed = self.norm1(tokens)
        if len(order) > len(back):
            normed = functional.pad(normed, (0, 0, 0, 1))
        attended = self._attend(normed.index_select(1, order), regions)
        tokens = tokens + self.attn.proj(attended.index_select(1, back))
        tokens = tokens + self.mlp(self.norm2(tokens))
        return tokens.reshape(-1, height, width, channels)

    def _attend(self, tokens: Tensor, regions: Tensor) -> Tensor:
        attn, (windows, area), channels = self.attn, regions.shape, tokens.shape[2]
        heads, depth = attn.num_heads, channels // attn.num_heads
        parts = attn.qkv(tokens).reshape(-1, windows, area, 3, heads, depth)
        query, key, value = parts.permute(3, 0, 1, 4, 2, 5).unbind()
        bias = attn.relative_position_bias_table.T[:, attn.relative_position_index]
        if self.shift:
            bias = bias + (regions[:, None, :, None] != regions[:, None, None]) * _APART
        bias = bias.to(query.dtype)
        if self.training or torch.compiler.is_exporting():
            mixed = (query @ key.transpose(-2, -1) * attn.scale + bias).softmax(-1) @ value
        else:  # the fused kernels, which take four axes
            bias = bias.expand(1, windows, heads, area, area)
            mixed = functional.scaled_dot_product_attention(
                *(each.flatten(1, 2) for each in (query, key, value, bias.contiguous()))
            ).unflatten(1, (windows, heads))
        attended: Tensor = mixed.transpose(2, 3).reshape(-1, windows * area, channels)
        return attended


class Merging(nn.Module):
    """Four neighbouring tokens become one."""

    def __init__(self, merging: Any) -> None:
        super().__init__()
        self.norm, self.reduction = merging.norm, merging.reduction

    def forward(self, tokens: Tensor) -> Tensor:
        _, height, width, channels = tokens.shape
        if height % 2 or width % 2:
            tokens = functional.pad(tokens, (0, 0, 0, width % 2, 0, height % 2))
        rows, columns = (height + 1) // 2, (width + 1) // 2
        fours = tokens.reshape(-1, rows, 2, columns, 2, channels).permute(0, 1, 3, 4, 2, 5)
        merged: Tensor = self.reduction(self.norm(fours.reshape(-1, rows, columns, 4 * channels)))
        return merged


@torch.inference_mode(False)  # since training may use what validation has left in the cache
def _layout(
    height: int, width: int, window: int, shift: int, device: torch.device
) -> tuple[Tensor, ...]:
    """The token for each place in the windows, the place of each token, and each place's region."""

    def in_windows(plane: Array) -> Array:
        squares = plane.reshape(len(plane) // window, window, -1, window)
        return squares.swapaxes(1, 2).reshape(-1, window * window)

    count = height * width
    shifted = np.roll(np.arange(count).reshape(height, width), (-shift, -shift), (0, 1))
    padded = np.pad(shifted, [(0, -height % window), (0, -width % window)], constant_values=count)
    order = in_windows(padded).ravel()
    down, across = (np.arange(side) >= side - shift for side in padded.shape)
    regions = in_windows(2 * down[:, None] + across)
    arrays = (order, np.argsort(order)[:count], regions)
    return tuple(torch.tensor(array.astype(np.int32), device=device) for array in arrays)


_layout_kept = lru_cache(64)(_layout)
