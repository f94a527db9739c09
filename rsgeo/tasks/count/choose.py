"""Which models count which classes in a raster."""

from collections.abc import Sequence
from dataclasses import dataclass

from rsgeo.data.classes import class_name
from rsgeo.errors import ModelError, RasterError
from rsgeo.models.file import Model
from rsgeo.raster.source import Header
from rsgeo.tasks.count.spec import SPEC


@dataclass(frozen=True)
class Choice:
    model: Model
    classes: list[str]


def choose_models(model: str | None, asked: Sequence[str]) -> list[Choice]:
    """The models that count the classes asked for, or all their classes if none was."""
    models = SPEC.load_models(model)
    known = [name for each in models for name in each.card.classes]
    wanted = [class_name(name) for name in asked] or known
    if unknown := [name for name in wanted if name not in known]:
        raise ModelError(f"There is no class {unknown[0]!r}. The classes are: {', '.join(known)}.")
    choices = (Choice(m, [name for name in m.card.classes if name in wanted]) for m in models)
    return [choice for choice in choices if choice.classes]


def fine_enough(choices: list[Choice], source: Header, *, required: bool) -> list[Choice]:
    """The choices that the raster's pixels allow. The others are skipped, unless `required`."""
    kept, refusals = [], []
    for choice in choices:
        try:
            source.require_pixels_up_to(choice.model.card.gsd_range[1], ", ".join(choice.classes))
            kept.append(choice)
        except RasterError as error:
            refusals.append((choice.model.card.gsd_range[1], error))
    if refusals and (required or not kept):
        raise max(refusals, key=lambda refusal: refusal[0])[1]
    return kept
