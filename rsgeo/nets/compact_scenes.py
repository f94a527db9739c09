"""The compact scene network: the whole of MobileNetV4's body under a linear head."""

from torch import Tensor, nn

from rsgeo.nets.backbones import MOBILENET_CREDIT, mobilenet
from rsgeo.nets.body import Body


class CompactScenes(Body):
    """Gives each class's evidence at stride 32. As in STMSF, its mean is the class's logit."""

    pretraining = MOBILENET_CREDIT
    size_multiple = 224
    settled = ("stem", "stages.0")
    has_background = False

    def __init__(self, classes: int, pretrained: bool) -> None:
        super().__init__()
        backbone = mobilenet(pretrained)
        self.stem = nn.Sequential(backbone.conv_stem, backbone.bn1)
        self.stages = nn.Sequential(*backbone.blocks)
        self.head = nn.Conv2d(backbone.num_features, classes, 1, bias=False)

    @staticmethod
    def activate(raw: Tensor) -> Tensor:
        return raw

    def forward(self, image: Tensor) -> Tensor:
        evidence: Tensor = self.head(self.stages(self.stem(image)))
        return evidence
