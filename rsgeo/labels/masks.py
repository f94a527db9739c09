"""Reading a label mask, whatever its values, as if it were an image."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rsgeo.errors import DataError
from rsgeo.raster.bands import Bands
from rsgeo.raster.georeference import locate
from rsgeo.raster.opening import opened
from rsgeo.raster.reader import GridReader
from rsgeo.raster.source import Source
from rsgeo.raster.stretch import Stretch
from rsgeo.raster.validity import Validity

_SAMPLE_SIDE = 2048


class MaskReader(GridReader):
    min_hole = 1  # in a mask even a speck of nodata is meant, and its value is no label


def mask_source(path: Path, image: Source) -> Source:
    """The mask as a source that reads 255 on what is labelled."""
    with opened(path) as dataset:
        if dataset.crs and image.georeference.crs and not dataset.transform.is_identity:
            place = locate(dataset, None, None)
        elif dataset.shape == (image.height, image.width):
            place = image.georeference
        else:
            raise DataError(
                f"The mask {path} is {dataset.width} by {dataset.height} pixels, but its image is "
                f"{image.width} by {image.height}. Make them the same size, or georeference both."
            )
        indexes = (1, 2, 3) if dataset.count >= 3 else (1,)
        shape = (len(indexes), *(min(side, _SAMPLE_SIDE) for side in dataset.shape))
        values = np.unique(dataset.read(indexes, out_shape=shape))
        # Masks are often saved with their background, or their class, declared as nodata.
        others = values[(values != dataset.nodata) & (values > 0)]
        nodata = (
            dataset.nodata if dataset.nodata and (others.size or dataset.nodata != 255) else None
        )
        values = values[(values != nodata) & (values > 0)]
        if 1 < len(values) <= 16 and values.max() <= 16 and dataset.driver != "JPEG":
            raise DataError(
                f"The mask {path} holds several classes ({', '.join(map(str, values))}). Save it "
                "with 0 for background and one other value for the class."
            )
        white = 255.0 if dataset.driver == "JPEG" else float(values.max()) if values.size else 1.0
        return replace(
            image,
            name=str(path),
            origin=path,
            width=dataset.width,
            height=dataset.height,
            georeference=place,
            bands=Bands(indexes),
            validity=Validity(nodata=nodata),
            stretch=Stretch((0.0,), (white,)),
        )
