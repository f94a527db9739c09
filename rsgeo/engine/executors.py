"""Where blocks are run."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Protocol

from rsgeo.engine.blocks import Piece, Work, run_blocks
from rsgeo.engine.memory import release_freed_memory
from rsgeo.engine.runtimes import Runtime
from rsgeo.raster.box import Box

_LONG_RUN_BLOCKS = 12


class Executor(Protocol):
    @property
    def name(self) -> str: ...

    def run(self, work: Work, boxes: Sequence[Box]) -> Generator[tuple[Box, Piece]]:
        """Each box with its piece, in any order."""


@dataclass(frozen=True)
class Threads:
    runtime: Runtime
    workers: int

    @property
    def name(self) -> str:
        return self.runtime.name

    def run(self, work: Work, boxes: Sequence[Box]) -> Generator[tuple[Box, Piece]]:
        with work.reader:
            yield from run_blocks(work, boxes, self.runtime, self.workers)
        if len(boxes) >= _LONG_RUN_BLOCKS:  # joining and writing need the room
            self.runtime.rest()
            release_freed_memory()
