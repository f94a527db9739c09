"""From a card, or a model file, to a PyTorch network."""

import torch
from torch import Tensor, nn

from rsgeo.errors import ModelError
from rsgeo.models.card import Card
from rsgeo.models.file import Model
from rsgeo.nets.compact import Compact

ARCHITECTURES = {"compact": Compact}


class Network(nn.Module):
    """Takes (batch, 3, rows, columns) of uint8, so that normalising happens on the device."""

    mean: Tensor
    scale: Tensor

    def __init__(self, card: Card, pretrained: bool = False) -> None:
        super().__init__()
        self.body = ARCHITECTURES[card.architecture](len(card.classes), pretrained, **card.settings)
        self.register_buffer("mean", 255 * torch.tensor(card.mean).view(1, 3, 1, 1), False)
        self.register_buffer("scale", 1 / (255 * torch.tensor(card.std).view(1, 3, 1, 1)), False)

    def logits(self, pixels: Tensor) -> Tensor:
        logits: Tensor = self.body((pixels.float() - self.mean) * self.scale)
        return logits.float()

    def forward(self, pixels: Tensor) -> Tensor:
        return self.logits(pixels).sigmoid()


def load_network(model: Model) -> Network:
    try:
        network = Network(model.card)
        stored = model.weights()
        network.load_state_dict(
            {
                name: torch.tensor(stored[name]) if tensor.is_floating_point() else tensor
                for name, tensor in network.state_dict().items()
            }
        )
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ModelError(
            f"PyTorch can't load {model.path}: its weights don't fit its card ({error})."
        ) from error
    return network.eval()
