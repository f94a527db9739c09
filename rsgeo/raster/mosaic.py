"""Many tiles as one raster."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from affine import Affine
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.io import DatasetReader

from rsgeo.arrays import Array
from rsgeo.errors import RasterError
from rsgeo.messages import option
from rsgeo.raster.georeference import (
    check_proj,
    reproject_points,
    same_side,
    transform_points,
    what_is_missing,
)
from rsgeo.raster.inputs import Inputs, expand_inputs
from rsgeo.raster.land import CELL
from rsgeo.raster.opening import RasterInput, with_dataset
from rsgeo.raster.options import ReadOptions
from rsgeo.raster.overlaps import require_one_picture
from rsgeo.raster.sampling import find_validity, stretch_sample
from rsgeo.raster.source import Header, Source, open_source, read_header, sample_source
from rsgeo.raster.stretch import Stretch, fit_stretch

_SAMPLED_TILES = 64
_SAMPLE_PIXELS = 2**20


class UnplacedTileError(RasterError):
    """One of several rasters has no coordinates."""


@dataclass(frozen=True)
class Mosaic(Header):
    """Its header is that of a north-up raster around the tiles, in the CRS that most are in.

    The tiles are in the order in which they have a say where they overlap: the finest first.
    """

    tiles: tuple[Header, ...] = field(repr=False)
    stretches: Mapping[str, Stretch]  # by kind of tile

    def require_pixels_up_to(self, coarsest: float, purpose: str) -> None:
        max(self.tiles, key=lambda tile: tile.coarsest_pixel).require_pixels_up_to(
            coarsest, purpose
        )

    @property
    def coarsest_pixel(self) -> float:
        return max(tile.coarsest_pixel for tile in self.tiles)

    def open_tile(self, number: int) -> Source:
        tile = self.tiles[number]
        return with_dataset(
            tile.origin, partial(sample_source, tile, stretch=self.stretches[_kind(tile)])
        )


type Imagery = Source | Mosaic


def open_imagery(inputs: Inputs, **options: Any) -> Imagery:
    """One raster, or the mosaic of several files, folders, globs and list files.

    `options` are the fields of `ReadOptions`.
    """
    rasters, asked = expand_inputs(inputs), ReadOptions(**options)
    if len(rasters) == 1:
        return open_source(rasters[0], **options)
    check_proj()
    tiles: list[Header] = []
    shared_crs: dict[str, CRS] = {}
    for raster in rasters:
        tile = with_dataset(raster, partial(_tile_header, raster, asked))
        place = tile.georeference  # a CRS object weighs more than all else in a header
        place = replace(place, crs=shared_crs.setdefault(str(place.crs), place.crs))
        tiles.append(replace(tile, georeference=place))
    tiles.sort(key=lambda tile: (_octave(tile, steps=4), tile.name))
    return _around(tiles)


def _tile_header(raster: RasterInput, asked: ReadOptions, dataset: DatasetReader) -> Header:
    if dataset.transform.is_identity:
        raise UnplacedTileError(
            f"{dataset.name} has no georeferencing, so it has no place in a mosaic. Use "
            f"{option('out_dir')} with {option('gsd')} for one output each."
        )
    if not (dataset.crs or asked.crs):
        raise RasterError(what_is_missing(dataset))
    return read_header(raster, dataset, asked)


def _around(tiles: list[Header]) -> Mosaic:
    usual = Counter(id(tile.georeference.crs) for tile in tiles).most_common(1)[0][0]
    first = next(tile for tile in tiles if id(tile.georeference.crs) == usual)
    place, corners = first.georeference, []
    for tile in tiles:
        xs, ys = tile.georeference.outline(tile.width, tile.height)
        if tile.georeference.crs is not place.crs:
            try:
                xs, ys = reproject_points(tile.georeference.crs, place.crs, xs, ys)
            except CPLE_BaseError as error:
                raise RasterError(too_far_apart(tile.name)) from error
        xs = same_side(xs, place.crs, place.transform.c)
        corners += [(xs.min(), ys.min()), (xs.max(), ys.max())]
    require_one_picture(tiles, np.reshape(corners, (-1, 4)))
    across, down = place.map_pixel_size
    # On the first tile's own lattice, so that tiles cut from one raster give that raster again.
    lattice = Affine(across, 0, place.transform.c, 0, -down, place.transform.f)
    columns, rows = transform_points(~lattice, *np.array(corners).T)
    left, top = (math.floor(axis.min() + 0.01) for axis in (columns, rows))
    return Mosaic(
        name=f"{first.name} and {len(tiles) - 1:,} more",
        origin=first.origin,
        width=math.ceil(columns.max() - 0.01) - left,
        height=math.ceil(rows.max() - 0.01) - top,
        georeference=replace(place, transform=lattice @ Affine.translation(left, top)),
        bands=first.bands,
        storage=first.storage,
        files=tuple(file for tile in tiles for file in tile.files),
        is_local=all(tile.is_local for tile in tiles),
        asked=first.asked,
        tiles=tuple(tiles),
        stretches=_stretches(tiles),
    )


def too_far_apart(name: str) -> str:
    return (
        f"{name} lies too far from the other tiles for one true-to-scale grid. Run each region "
        f"apart, or use {option('out_dir')}."
    )


def _octave(tile: Header, steps: int = 1) -> int:
    return round(steps * math.log2(math.sqrt(math.prod(tile.georeference.pixel_size))))


def _kind(tile: Header) -> str:
    """Tiles of one camera agree in their bands, their type and, roughly, their pixel size."""
    return f"{tile.storage}, bands {tile.bands.indexes}, about {2.0 ** _octave(tile):g} m"


def _stretches(tiles: Sequence[Header]) -> dict[str, Stretch]:
    by_kind = defaultdict(list)
    for tile in tiles:
        by_kind[_kind(tile)].append(tile)
    return {kind: _shared_stretch(alike) for kind, alike in by_kind.items()}


def _shared_stretch(tiles: Sequence[Header]) -> Stretch:
    spread = np.linspace(0, len(tiles) - 1, min(len(tiles), _SAMPLED_TILES)).round().astype(int)
    area = sum(tiles[number].width * tiles[number].height for number in spread)
    samples = []
    for tile in (tiles[number] for number in spread):
        sample = with_dataset(tile.origin, partial(_sample_of, tile))
        if sample is None:
            return Stretch()
        share = _SAMPLE_PIXELS / CELL**2 * tile.width * tile.height / area
        samples.append(sample[:, :: max(1, round(sample.shape[1] / share))])
    return fit_stretch(np.hstack(samples), tiles[0].is_coarse)


def _sample_of(tile: Header, dataset: DatasetReader) -> Array | None:
    if tile.asked.stretch:
        return None
    validity = find_validity(dataset, tile.bands, tile.asked.nodata)
    return stretch_sample(dataset, tile.bands, validity, tile.is_coarse)
