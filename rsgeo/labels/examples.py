"""Finding images and their labels in the folders that users have."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from rsgeo.errors import DataError
from rsgeo.files import split_layer
from rsgeo.labels.annotations import coco_images
from rsgeo.raster import vectors
from rsgeo.raster.inputs import RASTER_SUFFIXES

Value = TypeVar("Value")

_ANNOTATION_SUFFIXES = (".txt", ".mat")
_SPLIT_FOLDER = re.compile(r"(train|val|test)(?:id|idation|ing|_data|\d{4})?")
_IMAGE_FOLDERS = ("images", "image", "sat", "ps-rgb", "rgb-pansharpen")
_LABEL_FOLDER = re.compile(
    r"masks?|labels?|.*_labels|map|gt|geojson_roads|labeltxt.*|ground[_-]truth|annotations"
)
_ROLE = re.compile(r"^gt_|_(sat|image|mask|label|labels|gt|target)$")
_MASK_SUFFIX = re.compile(r"_(mask|label|labels|gt)$")
_SPACENET_STEM = re.compile(r"(aoi_\d+_[a-z]+)_.*?((?:img|chip)\d+)$")


@dataclass(frozen=True)
class Example:
    image: Path
    labels: Path  # a mask, a vector layer or an annotation file
    place: Path  # the folder of its data set, above any train, val or test
    split: str | None


def find_examples(
    data: Sequence[Path], labels: Path | None = None, *, of_objects: bool = False
) -> list[Example]:
    """Every labelled image in `data`. `labels` is one layer for them all."""
    examples = []
    suffixes = RASTER_SUFFIXES + vectors.SUFFIXES + _ANNOTATION_SUFFIXES * of_objects
    for root in data:
        if not root.exists():
            raise DataError(f"{root} does not exist.")
        found = _in_tree(root.resolve() if root.is_dir() else root.absolute(), labels, suffixes)
        if not found:
            raise DataError(
                f"Found no labelled images in {root}. Expected images/ beside masks/ or labels/, "
                "with matching file names, or rasters with a layer given by --labels."
            )
        examples += found
    return list({example.image.resolve(): example for example in examples}.values())


def find_unlabelled(root: Path) -> list[Path]:
    """The rasters in a file or folder, but for masks and those of a val or test split."""
    if not root.exists():
        raise DataError(f"{root} does not exist.")
    if root.is_file():
        return [root]

    def is_for_training(file: Path) -> bool:
        folders = file.relative_to(root).parents
        is_held_out = any(split_named(folder.name) in ("val", "test") for folder in folders)
        return not (is_held_out or _is_mask(file) or any(map(_holds_labels, folders)))

    images = list(filter(is_for_training, _files(root.rglob("*"), RASTER_SUFFIXES)))
    if not images:
        raise DataError(f"Found no images in {root}, outside any val or test folder.")
    return images


class _InSplit(Protocol):
    @property
    def split(self) -> str | None: ...


Labelled = TypeVar("Labelled", bound=_InSplit)


def choose_split(examples: list[Labelled], split: str | None) -> list[Labelled]:
    """The examples to score: of `split`, or else of the most held-out split that there is."""
    present = {example.split for example in examples}
    if split and split not in present:
        raise DataError(f"The data has no {split} split.")
    wanted = split or next((name for name in ("test", "val") if name in present), "train")
    return [e for e in examples if e.split == wanted or (e.split is None and not split)]


def for_folder(values: Mapping[str, Value], path: Path) -> Value | None:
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


def split_named(text: str) -> str | None:
    match = _SPLIT_FOLDER.fullmatch(text.lower())
    return match[1] if match else None


def is_vector(path: Path) -> bool:
    return split_layer(path)[0].suffix.lower() in vectors.SUFFIXES


def _in_tree(root: Path, labels: Path | None, suffixes: tuple[str, ...]) -> list[Example]:
    if root.is_file():
        return _pair([root], root.parent, labels, suffixes)
    images = [file for file in _files(root.iterdir(), RASTER_SUFFIXES) if not _is_mask(file)]
    found = _pair(images, root, labels, suffixes) if images else []
    for child in sorted(root.iterdir()):
        if child.is_dir() and not _holds_labels(child) and not child.name.startswith("."):
            found += _in_tree(child, labels, suffixes)
    return found


def _pair(
    images: list[Path], folder: Path, labels: Path | None, suffixes: tuple[str, ...]
) -> list[Example]:
    place, split = _place_and_split(folder)
    if labels and not split_layer(labels)[0].exists():
        raise DataError(f"{labels} does not exist.")
    candidates = [labels] if labels else _label_files(folder, suffixes)
    by_stem = {_key(file): file for file in candidates}
    paired = {image: by_stem[_key(image)] for image in images if _key(image) in by_stem}
    if labels or not paired:
        listed = _in_coco(images, candidates)
        paired = _in_one_layer(images, candidates, bool(labels)) if listed is None else listed
        if not paired and not candidates:
            paired = _in_coco(images, _files(folder.parent.iterdir(), (".json",))) or {}
    elif (
        some := next(iter(paired.values()))
    ).suffix == ".txt" and "txt" not in some.parent.name.lower():
        # In YOLO's layout an image with no objects has no file.
        paired = {image: paired.get(image, some.with_stem(image.stem)) for image in images}
    elif unlabelled := [image for image in images if image not in paired]:
        raise DataError(
            f"{len(unlabelled)} of the {len(images)} images in {folder} have no labels of the same "
            f"name, such as {unlabelled[0].name}. Add their labels, or move them away."
        )
    return [Example(image, file, place, split) for image, file in paired.items()]


def _in_coco(images: list[Path], files: list[Path]) -> dict[Path, Path] | None:
    """The images that COCO files list; None if there is no such file."""
    by_name = {name: file for file in files for name in coco_images(file) or ()}
    return (
        {each: by_name[each.name] for each in images if each.name in by_name} if by_name else None
    )


def _in_one_layer(images: list[Path], files: list[Path], is_named: bool) -> dict[Path, Path]:
    layers = files if is_named else list(filter(is_vector, files))
    # Beside a layer of another format, a CSV is more often a list of files than a second layer.
    layers = [file for file in layers if file.suffix.lower() != ".csv"] or layers
    return dict.fromkeys(images, layers[0]) if len(layers) == 1 else {}


def _label_files(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    own = _files(folder.iterdir(), suffixes)
    files = [file for file in own if file.suffix.lower() not in RASTER_SUFFIXES or _is_mask(file)]
    beside = [folder.with_name(f"{folder.name}_labels"), folder.with_name("annotations")]
    if folder.name.lower() in _IMAGE_FOLDERS:
        beside += filter(_holds_labels, sorted(folder.parent.iterdir()))
    elif folder.parent.name.lower() in _IMAGE_FOLDERS:  # images/train beside masks/train
        others = filter(_holds_labels, sorted(folder.parent.parent.iterdir()))
        beside += [other / folder.name for other in others]
    found = (file for other in dict.fromkeys(beside) for file in _files(other.rglob("*"), suffixes))
    return [*files, *found]


def _holds_labels(folder: Path) -> bool:
    return bool(_LABEL_FOLDER.fullmatch(folder.name.lower()))


def _files(paths: Iterable[Path], suffixes: tuple[str, ...]) -> list[Path]:
    return sorted(p for p in paths if p.suffix.lower() in suffixes and not p.name.startswith("."))


def _is_mask(file: Path) -> bool:
    return bool(_MASK_SUFFIX.search(file.stem.lower()))


def _key(file: Path) -> str:
    stem = file.stem.lower()
    spacenet = _SPACENET_STEM.search(stem)
    return "_".join(spacenet.groups()) if spacenet else _ROLE.sub("", stem)


def _place_and_split(folder: Path) -> tuple[Path, str | None]:
    split = None
    while True:
        name = folder.name.lower()
        if not split and split_named(name):
            split = split_named(name)
        elif name not in _IMAGE_FOLDERS:
            return folder, split
        folder = folder.parent
