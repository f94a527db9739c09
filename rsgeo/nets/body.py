"""What every architecture has in common."""

from torch import Tensor, nn

RARE_CLASS_BIAS = -4.0  # a head starts by saying that nothing is there


class Body(nn.Module):
    """Has a pretrained `stem` and `stages`, and a `head` whose outputs are grouped by class."""

    credits: tuple[str, ...]  # for its initial weights
    backbone_rate = 1.0  # the learning rate of the pretrained layers, as a share of the others'
    pretrained_damping = 1.0  # of that rate, in a run that starts from the pretrained weights
    frozen_on_cpu: tuple[str, ...] = ()  # pretrained layers that would take a CPU too long to train
    has_background = True  # whether its classes are things that lie on a background
    head: nn.Module

    def activate(self, raw: Tensor) -> Tensor:
        return raw.sigmoid()
