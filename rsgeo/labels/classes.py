"""Class names, and the sizes of the common classes."""

import re
import unicodedata
from typing import NamedTuple


class Kind(NamedTuple):
    gsd: float  # the pixel size that suits it
    coarsest: float
    sigma_m: float  # under half the distance between close neighbours
    match_m: float  # how near a point must lie to count as right


_KINDS = {
    "small-vehicle": Kind(0.25, 0.6, 0.65, 2.5),
    "large-vehicle": Kind(0.25, 0.6, 0.9, 4.0),
    "ship": Kind(0.25, 0.6, 1.0, 5.0),
    "building": Kind(0.5, 1.2, 2.5, 8.0),
    "tree": Kind(0.5, 1.0, 1.8, 6.0),
}
KNOWN_CLASSES = frozenset(_KINDS)
_USUAL_GSD = 0.3


def kind_of(name: str, gsd: float = _USUAL_GSD) -> Kind:
    """What is known of a class; for a user's own, what suits a model that sees `gsd`."""
    return _KINDS.get(name, Kind(gsd, 2 * gsd, 4 * gsd, 12 * gsd))


def class_name(text: str) -> str:
    """One spelling for "Small vehicle", "small_vehicle" and "small-vehicle"."""
    return re.sub(r"[\s_-]+", "-", text.strip().lower())


def scene_key(text: str) -> str:
    """The same for "Dense residential", "dense_residential" and "DenseResidential"."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFC", text).casefold())


def field_name(name: str) -> str:
    return re.sub(r"\W", "_", name)
