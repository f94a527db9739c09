"""Objects in the label formats of detection data sets, in the pixels of their image."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.errors import DataError

UNNAMED = ""
_NAME_FILES = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml")


@dataclass(frozen=True)
class Annotations:
    centres: Array  # (objects, 2)
    names: list[str]
    declared: frozenset[str] = field(default_factory=frozenset)  # looked for, even if not found
    gsd: float | None = None
    in_shares: bool = False  # centres are shares of the image's width and height


def read_annotations(path: Path, image: Path) -> Annotations | None:
    """None if `path` is in none of these formats."""
    try:
        match path.suffix.lower():
            case ".txt":
                return _read_text(path)
            case ".mat":
                return _read_rsoc(path)
            case ".json":
                return _read_json(path, image)
    except (ValueError, KeyError, IndexError, TypeError, shapely.errors.GEOSException) as error:
        raise DataError(f"{path} can't be read as labels ({error}).") from error
    return None


def coco_images(path: Path) -> set[str] | None:
    """The file names that a COCO file labels; None for any other file."""
    try:
        content = _json(path, path.stat().st_mtime_ns) if path.suffix.lower() == ".json" else {}
    except (ValueError, KeyError, TypeError) as error:
        raise DataError(f"{path} can't be read as labels ({error}).") from error
    return set(content["by_image"]) if "by_image" in content else None


def _read_text(path: Path) -> Annotations:
    # In YOLO's layout an image with no objects has no file.
    lines = path.read_text("utf-8-sig").splitlines() if path.exists() else []
    header = dict(line.lower().split(":", 1) for line in lines if ":" in line)
    rows = [line.split() for line in lines if line.strip() and ":" not in line]
    if header or (rows and len(rows[0]) > 8 and rows[0][8][0].isalpha()):  # DOTA
        corners = np.array([row[:8] for row in rows], float).reshape(-1, 4, 2)
        size = header.get("gsd", "").strip()
        gsd = float(size) if size not in ("", "null", "none") else None
        return Annotations(corners.mean(axis=1), [row[8] for row in rows], gsd=gsd)
    names = _yolo_names(path.parent)
    centres = np.array([_yolo_centre(row[1:]) for row in rows]).reshape(-1, 2)
    if len(centres) and not -0.5 <= centres.min() <= centres.max() <= 1.5:
        raise ValueError("YOLO coordinates are shares of the image, from 0 to 1")
    found = [names.get(int(row[0]), row[0]) for row in rows]
    return Annotations(centres, found, frozenset(names.values()), in_shares=True)


def _yolo_centre(words: list[str]) -> Array:
    numbers = np.array(words, float)
    if len(numbers) in (4, 5):  # a box, perhaps with a confidence
        return numbers[:2]
    if len(numbers) < 6:
        raise ValueError("a YOLO line is a class and then a box or an outline")
    outline = numbers.reshape(-1, 2)
    return (outline.min(axis=0) + outline.max(axis=0)) / 2


def _yolo_names(folder: Path) -> dict[int, str]:
    import yaml

    for file in (up / name for up in [folder, *folder.parents][:3] for name in _NAME_FILES):
        if file.is_file():
            text = file.read_text("utf-8-sig")
            try:
                names = (
                    yaml.safe_load(text)["names"] if file.suffix == ".yaml" else text.splitlines()
                )
            except yaml.YAMLError as error:
                raise DataError(f"{file} is not valid YAML: {error}") from error
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            return {int(number): str(name) for number, name in pairs if str(name).strip()}
    return {}


def _read_rsoc(path: Path) -> Annotations:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        centres = np.asarray(loadmat(path)["center"][0, 0], float).reshape(-1, 2)
    except MatReadError as error:
        raise ValueError(error) from error
    return Annotations(centres, ["building"] * len(centres), frozenset({"building"}))


def _read_json(path: Path, image: Path) -> Annotations | None:
    content = _json(path, path.stat().st_mtime_ns)
    if "by_image" in content:
        names = {category["id"]: category["name"] for category in content["categories"]}
        objects = content["by_image"][image.name]
        boxes = np.array([each["bbox"] for each in objects], float).reshape(-1, 4)
        found = [names[each["category_id"]] for each in objects]
        return Annotations(boxes[:, :2] + boxes[:, 2:] / 2, found, frozenset(names.values()))
    if isinstance(content.get("features"), dict):  # xBD
        outlines = shapely.from_wkt([feature["wkt"] for feature in content["features"]["xy"]])
        centres = shapely.get_coordinates(shapely.centroid(outlines))
        return Annotations(centres, ["building"] * len(centres), frozenset({"building"}))
    return None


@lru_cache(maxsize=4)
def _json(path: Path, _modified: int) -> dict[str, Any]:
    content = json.loads(path.read_bytes())
    if not isinstance(content, dict):
        return {}
    if "images" in content and "annotations" in content:
        by_id = defaultdict(list)
        for annotation in content["annotations"]:
            by_id[annotation["image_id"]].append(annotation)
        content["by_image"] = {
            image["file_name"].replace("\\", "/").rpartition("/")[2]: by_id[image["id"]]
            for image in content["images"]
        }
    return content
