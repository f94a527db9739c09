"""The models that ship with rsgeo."""

import os
from pathlib import Path

from rsgeo.errors import ModelError
from rsgeo.files import shipped_folder
from rsgeo.models import TIERS
from rsgeo.models.file import Model, read_model


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped_folder("weights").glob("*.onnx"))}


def load_models(name_or_path: str | os.PathLike[str], task: str | None = None) -> list[Model]:
    """The models of a tier, of one task or of all; or else the one model that is named."""
    tiers = [TIERS[task]] if task else TIERS.values()
    names = [name for each in tiers for name in each.get(os.fspath(name_or_path), ())]
    return [_load(name, task) for name in names] or [_load(name_or_path, task)]


def load_model(name_or_path: str | os.PathLike[str], task: str | None = None) -> Model:
    first, *others = load_models(name_or_path, task)
    if others:
        names = ", ".join(model.card.name for model in (first, *others))
        raise ModelError(f"{name_or_path} stands for several models. Name one of: {names}.")
    return first


def _load(name_or_path: str | os.PathLike[str], task: str | None) -> Model:
    shipped = shipped_models()
    path = shipped.get(os.fspath(name_or_path), Path(name_or_path))
    if not path.exists():
        raise ModelError(
            f"There is no model {name_or_path}. Give the path of an .onnx file, or one of: "
            f"best, fast, {', '.join(shipped)}."
        )
    model = read_model(path)
    if task and model.card.task != task:
        raise ModelError(f"{name_or_path} is a model for {model.card.task}, not for {task}.")
    return model
