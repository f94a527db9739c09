"""Bytes for each block, kept in a temporary file so that memory does not grow with the raster."""

import tempfile
import threading
import weakref
from typing import Any

from rsgeo.raster.box import Box


class SpillFile:
    def __init__(self, blocks: dict[Box, bytes] | None = None) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._places: dict[Box, tuple[int, int]] = {}
        for box, content in (blocks or {}).items():
            self.add(box, content)

    def __reduce__(self) -> tuple[Any, ...]:
        return SpillFile, (self._contents(),)

    def _contents(self) -> dict[Box, bytes]:
        return {box: self.content(box) for box in self._places}

    def add(self, box: Box, content: bytes) -> None:
        with self._lock:
            self._places[box] = (self._file.seek(0, 2), self._file.write(content))

    @property
    def boxes(self) -> list[Box]:
        """From north-west to south-east."""
        return sorted(self._places, key=lambda box: (box.top, box.left))

    def content(self, box: Box) -> bytes:
        start, length = self._places[box]
        with self._lock:
            self._file.seek(start)
            return self._file.read(length)
