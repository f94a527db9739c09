"""The finished blocks of a run, kept beside its output until that is written."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from rsgeo.engine.blocks import Piece, piece_from_bytes, piece_to_bytes
from rsgeo.errors import OutputError
from rsgeo.raster.box import Box

_PLAIN_BYTES = 2**20  # a smaller piece holds no picture, and would shrink too little to repay it
# The lock is SQLite's, so the system releases it however the process ends.
_OPENING = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS pieces (run, job, top, "left", bottom, "right", content);
    CREATE TABLE IF NOT EXISTS writing (run);
    COMMIT;
"""


class Checkpoint:
    """Only one run at a time can hold an output's checkpoint.

    Pieces of other imagery are dropped. `fingerprint` stands for the whole run, outputs and all.
    """

    def __init__(self, output: Path, fingerprint: str, imagery_stamp: str) -> None:
        self._output, self._fingerprint, self._imagery = output, fingerprint, imagery_stamp
        self.path = output.resolve().with_name(f"{output.resolve().name}.unfinished")
        self._holds_work = False
        self.was_killed_writing = False  # so the outputs that exist are this same run's

    def __enter__(self) -> Self:
        with self._errors():
            try:
                self._open()
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    raise
                self._remove()  # torn by a power cut
                self._open()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._database.close()
        if not failure or not self._holds_work:
            self._remove()

    def finished(self, job: str) -> Iterator[tuple[Box, Piece]]:
        query = 'SELECT top, "left", bottom, "right", content FROM pieces WHERE job = ?'
        with self._errors():
            # Not on opening: a mistyped command that is refused must not cost a night's work.
            self._database.execute("DELETE FROM pieces WHERE run IS NOT ?", (self._imagery,))
            for *box, content in self._database.execute(query, (job,)):
                yield Box(*box), piece_from_bytes(zlib.decompress(content))

    def add(self, job: str, box: Box, piece: Piece) -> None:
        content = piece_to_bytes(piece)
        packed = zlib.compress(content, int(len(content) > _PLAIN_BYTES))
        row = (self._imagery, job, box.top, box.left, box.bottom, box.right, packed)
        with self._errors():
            self._database.execute("INSERT INTO pieces VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        self._holds_work = True

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Around putting the outputs in place, which a kill could leave half done."""
        with self._errors():
            self._database.execute("INSERT INTO writing VALUES (?)", (self._fingerprint,))
        try:
            yield
        except Exception:
            with suppress(sqlite3.Error):
                self._database.execute("DELETE FROM writing")
            raise

    def _open(self) -> None:
        is_new = not self.path.exists()
        self._database = sqlite3.connect(self.path, timeout=0.2, isolation_level=None)
        try:
            self._database.executescript(_OPENING)
            self._holds_work = bool(self._database.execute("SELECT 1 FROM pieces").fetchone())
            query = "SELECT 1 FROM writing WHERE run = ?"
            self.was_killed_writing = any(self._database.execute(query, (self._fingerprint,)))
        except sqlite3.Error as error:
            self._database.close()
            if is_new and error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                self._remove()
            raise

    def _remove(self) -> None:
        for ending in ("-wal", "-checkpoint", ""):
            with suppress(OSError):
                self.path.with_name(self.path.name + ending).unlink()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise OutputError(
                    f"Another rsgeo run is writing {self._output}. Wait for it, or name another "
                    "output."
                ) from error
            raise OutputError(f"Can't write {self.path}: {error}. Is the disk full?") from error
        except zlib.error as error:
            raise OutputError(f"{self.path} is damaged. Delete it to start over.") from error
