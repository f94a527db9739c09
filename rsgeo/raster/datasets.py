"""Sharing one raster among threads."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, LifoQueue

from rasterio.io import DatasetReader

from rsgeo.raster.opening import is_path, open_dataset, reading
from rsgeo.raster.source import Source


class DatasetPool:
    """A GDAL dataset serves one thread at a time. One that the caller opened is taken in turns."""

    def __init__(self, source: Source) -> None:
        self._source, self._is_ours = source, is_path(source.origin)
        self._idle: LifoQueue[DatasetReader] = LifoQueue()
        if not self._is_ours:
            self._idle.put(source.origin)

    @contextmanager
    def borrow(self) -> Iterator[DatasetReader]:
        with reading(self._source.name):
            try:
                dataset = self._idle.get(block=not self._is_ours)
            except Empty:
                dataset = open_dataset(self._source.origin)
            try:
                yield dataset
            except Exception:
                if self._is_ours:  # it may hold on to a bad block
                    dataset.close()
                raise
            finally:
                if not (self._is_ours and dataset.closed):
                    self._idle.put(dataset)

    def close_idle(self) -> None:
        with suppress(Empty):
            while self._is_ours:
                self._idle.get_nowait().close()
