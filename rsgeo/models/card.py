"""The card that travels inside every model file."""

import json
import math
from dataclasses import asdict, dataclass, field
from typing import Any

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Card:
    name: str
    task: str
    architecture: str
    settings: dict[str, Any]  # the architecture's keyword arguments
    classes: list[str]
    gsd: float  # ground metres a pixel that the network sees
    gsd_range: list[float]  # the finest and coarsest imagery it is meant for
    window: int  # pixels a side of one pass through the network
    overlap: int  # pixels that neighbouring windows share
    size_multiple: int  # a window at the raster's edge may shrink to a multiple of this
    stride: int  # input pixels per output pixel
    thresholds: dict[str, float]  # per class
    class_settings: dict[str, dict[str, float]] = field(default_factory=dict)  # the task's own
    mirrors_into_gaps: bool = False  # or else the network sees black where there is no imagery
    # Normalisation of RGB in 0..1, applied inside the network.
    mean: list[float] = field(default_factory=lambda: [0.485, 0.456, 0.406])
    std: list[float] = field(default_factory=lambda: [0.229, 0.224, 0.225])
    data: list[str] = field(default_factory=list)  # each source with its credit and terms
    terms: str = ""
    non_commercial: bool = False  # whether any of the data forbids commercial use
    commands: list[str] = field(default_factory=list)
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    compute: dict[str, float] = field(default_factory=dict)  # that training took, in all
    format_version: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        sizes = (self.window, self.overlap + 1, self.size_multiple, self.stride)
        if not (
            all(isinstance(size, int) and 0 < size <= 4096 for size in sizes)
            and 2 * self.overlap <= self.window
            and self.window % self.size_multiple == 0
            and self.overlap % self.stride == self.size_multiple % self.stride == 0
        ):
            raise ValueError("its window, overlap and stride don't fit together")
        if not set(self.classes) <= set(self.thresholds):
            raise ValueError("a class has no threshold")
        finest, coarsest = self.gsd_range
        if not 0 < finest <= self.gsd <= coarsest:
            raise ValueError("its pixel size lies outside its own range")

    @property
    def channels(self) -> int:
        """Of the network's output. Each class has one, or several in a row."""
        return len(self.classes) * int(self.settings.get("planes", 1))

    @property
    def window_m(self) -> float:
        return round(self.gsd * self.window, 6)

    def fitting_side(self, side: int) -> int:
        """The least side, from this one up, that the network takes."""
        return math.ceil(side / self.size_multiple) * self.size_multiple

    def to_json(self) -> str:
        return json.dumps(asdict(self) | {"format_version": FORMAT_VERSION}, ensure_ascii=False)
