"""Finding images and their labels in the folders that users have."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Protocol

from rsgeo.data.annotations import listed_images, may_hold_labels
from rsgeo.data.splits import IMAGE_FOLDERS, listed_splits, place_and_split, split_in_name
from rsgeo.errors import DataError
from rsgeo.files import RASTER_SUFFIXES, split_layer
from rsgeo.messages import option
from rsgeo.vector import layers as vectors

log = logging.getLogger(__name__)


_ANNOTATION_SUFFIXES = (".txt", ".mat", ".xml")
_LABEL_FOLDER = re.compile(
    r"masks?|labels?|.*_labels|map|gt|geojson_roads|labeltxt.*|ground[_-]truth|annotations"
)
_DATA_SET_IMAGES = 10
_ROLE = re.compile(r"^gt_|_(sat|image|mask|label|labels|gt|target)$")
_MASK_SUFFIX = re.compile(r"_(mask|label|labels|gt)$")
_SPACENET_STEM = re.compile(r"(aoi_\d+_[a-z]+)_.*?((?:img|chip)\d+)$")


@dataclass(frozen=True)
class Example:
    image: Path
    labels: Path  # a mask, a vector layer or an annotation file
    place: Path  # the folder of its data set, above any train, val or test
    split: str | None
    is_in_data_set: bool = False  # one of many images that each have a label file

    @property
    def has_own_labels(self) -> bool:
        """Whether they were made for this image, as in a data set, and not drawn in a GIS."""
        return _key(self.labels) == _key(self.image)


def find_examples(
    data: Sequence[Path], labels: Path | None = None, *, of_objects: bool = False
) -> list[Example]:
    """Every labelled image in `data`. `labels` is one layer for them all."""
    examples = []
    suffixes = RASTER_SUFFIXES + vectors.SUFFIXES + _ANNOTATION_SUFFIXES * of_objects
    for root in data:
        if not root.exists():
            raise DataError(f"{root} does not exist.")
        if root.is_dir():
            found = _in_tree(root.resolve(), root.resolve(), labels, suffixes)
        else:
            found = _pair([root.absolute()], root.absolute().parent, labels, suffixes)
        if not found:
            raise DataError(
                f"Found no labelled images in {root}. Expected images/ beside masks/ or labels/, "
                f"with matching file names, or rasters with a layer given by {option('labels')}."
            )
        examples += found
    if len({example.split for example in examples}) == 1 and not any(map(Path.is_dir, data)):
        # Files that the user names are meant, whatever their folder happens to be called.
        examples = [replace(each, split=None) for each in examples]
    examples = list({example.image.resolve(): example for example in examples}.values())
    sizes = Counter(each.place for each in examples if each.has_own_labels)
    return [
        replace(each, is_in_data_set=each.has_own_labels and sizes[each.place] >= _DATA_SET_IMAGES)
        for each in examples
    ]


def find_unlabelled(root: Path) -> list[Path]:
    """The rasters in a file or folder, but for masks and those of a val or test split."""
    if not root.exists():
        raise DataError(f"{root} does not exist.")
    if root.is_file():
        return [root]

    def is_for_training(file: Path) -> bool:
        folders = (root / each for each in file.relative_to(root).parents[:-1])
        is_held_out = place_and_split(file.parent, root)[1] in ("val", "test")
        return not (is_held_out or _is_mask(file) or any(map(_holds_labels, folders)))

    images = list(filter(is_for_training, _files(root.rglob("*"), RASTER_SUFFIXES)))
    if not images:
        raise DataError(f"Found no images in {root}, outside any val or test folder.")
    return images


class _InSplit(Protocol):
    @property
    def split(self) -> str | None: ...


def choose_split[Labelled: _InSplit](examples: list[Labelled], split: str | None) -> list[Labelled]:
    """The examples to score: of `split`, or else of the most held-out split that there is."""
    present = {example.split for example in examples}
    if split and split not in present:
        raise DataError(f"The data has no {split} split.")
    wanted = split or next((name for name in ("test", "val") if name in present), "train")
    return [e for e in examples if e.split == wanted or (e.split is None and not split)]


def for_folder[Value](values: Mapping[str, Value], path: Path) -> Value | None:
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


def is_vector(path: Path) -> bool:
    return split_layer(path)[0].suffix.lower() in (*vectors.SUFFIXES, *vectors.CONTAINER_SUFFIXES)


def _in_tree(
    folder: Path, root: Path, labels: Path | None, suffixes: tuple[str, ...]
) -> list[Example]:
    images = [file for file in _files(folder.iterdir(), RASTER_SUFFIXES) if not _is_mask(file)]
    found = _pair(images, root, labels, suffixes) if images else []
    for child in sorted(folder.iterdir()):
        if child.is_dir() and not _holds_labels(child) and not child.name.startswith((".", "__")):
            found += _in_tree(child, root, labels, suffixes)
    return found


def _pair(
    images: list[Path], root: Path, labels: Path | None, suffixes: tuple[str, ...]
) -> list[Example]:
    """The images all lie in one folder."""
    folder = images[0].parent
    place, split = place_and_split(folder, root)
    if labels and not split_layer(labels)[0].exists():
        raise DataError(f"{labels} does not exist.")
    candidates = [labels] if labels else _label_files(folder, suffixes)
    paired = _by_name(images, candidates)
    if labels or not paired:
        listed = _in_listings(images, candidates, split)
        paired = _in_one_layer(images, candidates, bool(labels)) if listed is None else listed
        if not paired and not candidates:
            paired = (
                _in_listings(images, _files(folder.parent.iterdir(), (".json", ".csv")), split)
                or {}
            )
            place = place.parent if paired and place.name == folder.name else place
        if left_out := [image.name for image in images if image not in paired]:
            log.warning("Left out of %s, for lack of labels: %s.", folder, _some_of(left_out))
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
    by_stem = listed_splits(place)

    def split_for(image: Path, file: Path) -> str | None:
        is_list = split_in_name(file) and not labels and listed_images(file)
        return split or by_stem.get(image.stem) or (split_in_name(file) if is_list else None)

    return [Example(image, file, place, split_for(image, file)) for image, file in paired.items()]


def _some_of(names: list[str]) -> str:
    return names[0] + f" and {len(names) - 1:,} more" * (len(names) > 1)


def _by_name(images: list[Path], files: list[Path]) -> dict[Path, Path]:
    """Of label files with an image's name, that in the fewest subfolders is its own."""
    by_key = defaultdict(list)
    for file in sorted(set(files), key=lambda file: (len(file.parts), file)):
        by_key[_key(file)].append(file)
    paired = {}
    for image in (image for image in images if _key(image) in by_key):
        paired[image], *others = by_key[_key(image)]
        # DOTA has the same objects twice, as turned and as upright boxes.
        rivals = [file for file in others if "labeltxt" not in str(file).lower()]
        if rivals and len(rivals[0].parts) == len(paired[image].parts):
            raise DataError(
                f"Both {paired[image]} and {rivals[0]} could be the labels of {image.name}. Move "
                "away those that are not meant."
            )
    return paired


def _in_listings(
    images: list[Path], files: list[Path], split: str | None
) -> dict[Path, Path] | None:
    """The images that COCO files or tables of boxes list; None if there is no such file."""
    listings = {file: listing for file in files if (listing := listed_images(file))}
    if not listings:
        return None
    paired = {}
    for image in images:
        listed = [file for file, listing in listings.items() if listing.of(image)]
        own = [file for file in listed if split and split_in_name(file) == split] or listed
        if len(own) > 1:
            raise DataError(
                f"Both {own[0]} and {own[1]} list {image.name}. Name one with {option('labels')}."
            )
        if own:
            paired[image] = own[0]
    return paired


def _in_one_layer(images: list[Path], files: list[Path], is_named: bool) -> dict[Path, Path]:
    layers = files if is_named else list(filter(is_vector, files))
    # Beside a layer of another format, a CSV is more often a list of files than a second layer.
    layers = [file for file in layers if file.suffix.lower() != ".csv"] or layers
    return dict.fromkeys(images, layers[0]) if len(layers) == 1 else {}


def _label_files(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    own = _files(folder.iterdir(), suffixes)
    files = [file for file in own if file.suffix.lower() not in RASTER_SUFFIXES or _is_mask(file)]
    beside = [folder.with_name(f"{folder.name}_labels"), folder.with_name("annotations")]
    top = next((up for up in (folder, *folder.parents) if up.name.lower() in IMAGE_FOLDERS), None)
    if top:  # images/17/10 beside masks/17/10, at any depth
        others = filter(_holds_labels, sorted(top.parent.iterdir()))
        beside += [other / folder.relative_to(top) for other in others]
    found = (file for other in dict.fromkeys(beside) for file in _files(other.rglob("*"), suffixes))
    lists = _files((top.parent / "annotations").glob("*"), (".json",)) if top else []
    return list(filter(may_hold_labels, dict.fromkeys((*files, *found, *lists))))


def _holds_labels(folder: Path) -> bool:
    """By its name, unless it is a whole data set, such as `towns_with_labels`."""
    is_named_so = bool(_LABEL_FOLDER.fullmatch(folder.name.lower()))
    return is_named_so and not any(chain(folder.glob("images/"), folder.glob("*/images/")))


def _files(paths: Iterable[Path], suffixes: tuple[str, ...]) -> list[Path]:
    return sorted(p for p in paths if p.suffix.lower() in suffixes and not p.name.startswith("."))


def _is_mask(file: Path) -> bool:
    return bool(_MASK_SUFFIX.search(file.stem.lower()))


def _key(file: Path) -> str:
    stem = file.stem.lower()
    spacenet = _SPACENET_STEM.search(stem)
    return "_".join(spacenet.groups()) if spacenet else _ROLE.sub("", stem)
