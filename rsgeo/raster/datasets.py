"""Sharing one raster among threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from threading import Lock

from rasterio.io import DatasetReader

from rsgeo.raster.source import Source, is_path, open_dataset, reading


class DatasetPool:
    """A GDAL dataset serves one thread at a time. One that the caller opened is taken in turns."""

    def __init__(self, source: Source) -> None:
        self._source, self._is_ours = source, is_path(source.origin)
        self._idle: SimpleQueue[DatasetReader] = SimpleQueue()
        self._opening = Lock()  # opening changes the warning filters, which threads share
        if not self._is_ours:
            self._idle.put(source.origin)

    @contextmanager
    def borrow(self) -> Iterator[DatasetReader]:
        with reading(self._source.name):
            try:
                dataset = self._idle.get(block=not self._is_ours)
            except Empty:
                with self._opening:
                    dataset = open_dataset(self._source.origin)
            try:
                yield dataset
            finally:
                self._idle.put(dataset)

    def close_idle(self) -> None:
        while self._is_ours and not self._idle.empty():
            self._idle.get().close()
