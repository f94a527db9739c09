"""Writing a layer part by part, so that it is never in memory whole."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rsgeo.files import require_room

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from pyarrow import RecordBatch, Schema

type Stream = Callable[[], Iterator["GeoDataFrame"]]


def stream_to_gdal(
    empty: "GeoDataFrame", parts: Iterable["GeoDataFrame"], path: Path, **settings: Any
) -> None:
    """`empty` has the layer's fields and CRS. `settings` are those of pyogrio's writers."""
    from pyarrow import RecordBatchReader, table
    from pyogrio import write_arrow

    schema, failures = table(empty.to_arrow(index=False)).schema, []

    def batches() -> Iterator["RecordBatch"]:
        try:
            yield from _batches(parts, schema)
        except BaseException as error:  # Arrow would pass on only its text, even of Ctrl-C
            failures.append(error)

    crs = empty.crs.to_wkt() if empty.crs else None
    reader = RecordBatchReader.from_batches(schema, batches())
    write_arrow(reader, path, geometry_name=empty.geometry.name, crs=crs, **settings)
    if failures:
        raise failures[0]
    require_room(path)


def stream_to_parquet(
    empty: "GeoDataFrame", parts: Iterable["GeoDataFrame"], path: Path, record: Mapping[str, str]
) -> None:
    from pyarrow import parquet

    empty.to_parquet(sample := BytesIO(), index=False)
    schema = parquet.read_schema(sample)
    schema = schema.with_metadata(schema.metadata | {b"PANDAS_ATTRS": json.dumps(dict(record))})
    with parquet.ParquetWriter(path, schema) as writer:
        for batch in _batches(parts, schema):
            writer.write_batch(batch)


def _batches(parts: Iterable["GeoDataFrame"], schema: "Schema") -> Iterator["RecordBatch"]:
    from pyarrow import table

    for part in parts:
        yield from table(part.to_arrow(index=False)).cast(schema).to_batches()
