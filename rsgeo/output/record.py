"""The record of how an output was made, for formats with no room for it; and reading any back."""

import json
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree


def write_sidecar(path: Path, metadata: Mapping[str, str]) -> None:
    """As QGIS's own metadata file, which it shows in the layer's properties."""
    root = ElementTree.Element("qgis", version="3.22.0")
    ElementTree.SubElement(root, "abstract").text = json.dumps(dict(metadata), indent=1)
    ElementTree.ElementTree(root).write(path.with_suffix(".qmd"), "utf-8")


def read_record(path: Path, layer: str) -> dict[str, str]:
    """Empty for a file that rsgeo did not write, or that can't be read."""
    import pyarrow.parquet
    import pyogrio
    import rasterio

    try:
        match path.suffix.lower():
            case ".tif" | ".tiff":
                with rasterio.open(path) as dataset:
                    return dict(dataset.tags())
            case ".gpkg":
                return dict(pyogrio.read_info(path, layer=layer)["layer_metadata"])
            case ".shp":
                text = ElementTree.parse(path.with_suffix(".qmd")).findtext("abstract")
            case ".parquet" | ".geoparquet":
                text = pyarrow.parquet.read_schema(path).metadata[b"PANDAS_ATTRS"]
            case _:
                text = pyogrio.read_info(path)["layer_metadata"]["DESCRIPTION"]
        return dict(json.loads(text or ""))
    except (OSError, RuntimeError, ValueError, TypeError, KeyError, ElementTree.ParseError):
        return {}
