"""Finding images and their labels in the folders that users have."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rsgeo.errors import DataError
from rsgeo.raster import vectors

RASTER_SUFFIXES = (".tif", ".tiff", ".jpg", ".jpeg", ".png", ".jp2", ".vrt", ".img")
_SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_IMAGE_FOLDERS = ("images", "image", "sat", "ps-rgb", "rgb-pansharpen")
_LABEL_FOLDERS = ("masks", "mask", "labels", "label", "map", "gt", "geojson_roads")
_ROLE_SUFFIX = re.compile(r"_(sat|image|mask|label|labels|gt)$")
_MASK_SUFFIX = re.compile(r"_(mask|label|labels|gt)$")
_SPACENET_STEM = re.compile(r"(aoi_\d+_[a-z]+)_.*?((?:img|chip)\d+)$")


@dataclass(frozen=True)
class Example:
    image: Path
    labels: Path  # a mask, or a vector layer
    place: Path  # the folder of its data set, above any train, val or test
    split: str | None


def find_examples(data: Sequence[Path], labels: Path | None = None) -> list[Example]:
    """Every labelled image in `data`. `labels` is one layer for them all."""
    examples = []
    for root in data:
        if not root.exists():
            raise DataError(f"{root} does not exist.")
        found = _in_tree(root.resolve() if root.is_dir() else root.absolute(), labels)
        if not found:
            raise DataError(
                f"Found no labelled images in {root}. Expected images/ and masks/ folders with "
                "matching file names, or rasters with a line layer given by --labels."
            )
        examples += found
    return list({example.image.resolve(): example for example in examples}.values())


def choose_split(examples: list[Example], split: str | None) -> list[Example]:
    """The examples to score: of `split`, or else of the most held-out split that there is."""
    present = {example.split for example in examples}
    if split and split not in present:
        raise DataError(f"The data has no {split} folder.")
    wanted = split or next((name for name in ("test", "val") if name in present), "train")
    return [e for e in examples if e.split == wanted or (e.split is None and not split)]


def for_folder(values: Mapping[str, float], path: Path) -> float | None:
    """The value given for the nearest folder above `path`, else the one given for "" (all)."""
    return next((values[name] for name in [*reversed(path.parts), ""] if name in values), None)


def place_names(examples: Sequence[Example]) -> dict[Path, str]:
    """Each place's folder name, with its parent's where two would read the same."""
    places = {example.place for example in examples}
    counts = Counter(place.name for place in places)
    return {
        place: place.name if counts[place.name] == 1 else f"{place.parent.name}/{place.name}"
        for place in places
    }


def _in_tree(root: Path, labels: Path | None) -> list[Example]:
    if root.is_file():
        return _pair([root], root.parent, labels)
    found = _pair(_images(root), root, labels)
    for child in sorted(root.iterdir()):
        name = child.name.lower()
        holds_labels = name in _LABEL_FOLDERS or name.endswith("_labels")
        if child.is_dir() and not holds_labels and not name.startswith("."):
            found += _in_tree(child, labels)
    return found


def _pair(images: list[Path], folder: Path, labels: Path | None) -> list[Example]:
    if not images:
        return []
    place, split = _place_and_split(folder)
    if labels:
        return [Example(image, labels, place, split) for image in images]
    candidates = _label_files(folder)
    by_stem = {_key(file): file for file in candidates}
    unlabelled = [image for image in images if _key(image) not in by_stem]
    if len(unlabelled) == len(images) and len(candidates) == 1 and is_vector(candidates[0]):
        return [Example(image, candidates[0], place, split) for image in images]
    if not candidates:
        return []
    if unlabelled:
        raise DataError(
            f"{len(unlabelled)} of the {len(images)} images in {folder} have no labels of the same "
            f"name, such as {unlabelled[0].name}. Add their labels, or move them away."
        )
    return [Example(image, by_stem[_key(image)], place, split) for image in images]


def is_vector(path: Path) -> bool:
    return path.suffix.lower() in vectors.SUFFIXES


def _images(folder: Path) -> list[Path]:
    return [file for file in _files(folder) if not is_vector(file) and not _is_mask(file)]


def _label_files(folder: Path) -> list[Path]:
    files = [file for file in _files(folder) if is_vector(file) or _is_mask(file)]
    beside = [folder.with_name(f"{folder.name}_labels")]
    if folder.name.lower() in _IMAGE_FOLDERS:
        beside += _label_folders(folder.parent)
    elif folder.parent.name.lower() in _IMAGE_FOLDERS:  # images/train beside masks/train
        beside += [other / folder.name for other in _label_folders(folder.parent.parent)]
    return files + [file for other in beside if other.is_dir() for file in _files(other)]


def _label_folders(parent: Path) -> list[Path]:
    return [child for child in sorted(parent.iterdir()) if child.name.lower() in _LABEL_FOLDERS]


def _files(folder: Path) -> list[Path]:
    return [
        file
        for file in sorted(folder.iterdir())
        if file.suffix.lower() in RASTER_SUFFIXES + vectors.SUFFIXES
        and not file.name.startswith(".")
    ]


def _is_mask(file: Path) -> bool:
    return bool(_MASK_SUFFIX.search(file.stem.lower()))


def _key(file: Path) -> str:
    stem = file.stem.lower()
    spacenet = _SPACENET_STEM.search(stem)
    return "_".join(spacenet.groups()) if spacenet else _ROLE_SUFFIX.sub("", stem)


def _place_and_split(folder: Path) -> tuple[Path, str | None]:
    split = None
    while (name := folder.name.lower()) in _IMAGE_FOLDERS or (name in _SPLITS and not split):
        split, folder = _SPLITS.get(name, split), folder.parent
    return folder, split
