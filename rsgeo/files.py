"""Writing files so that they appear whole or not at all."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rsgeo.errors import OutputError

# Indexes, statistics and overviews that would go on describing a file after it is replaced.
_SIDECARS = {
    ".shp": (".prj", ".qpj", ".qix", ".sbn", ".sbx"),
    ".tif": (".tif.aux.xml", ".tif.ovr"),
    ".tiff": (".tiff.aux.xml", ".tiff.ovr"),
}


def shipped_folder(name: str) -> Path:
    """A wheel holds it inside the package; a checkout, beside it."""
    package = Path(__file__).resolve().parent
    return package / name if (package / name).is_dir() else package.parent / name


def split_layer(path: str | os.PathLike[str]) -> tuple[Path, str]:
    """The file and the layer of "file.gpkg|layername=wards", which is how QGIS names one."""
    file, _, layer = os.fspath(path).partition("|layername=")
    return Path(file), layer


def stamp(path: str | os.PathLike[str]) -> tuple[tuple[str, int, int, int], ...]:
    """Changes whenever the file is edited."""
    file = split_layer(path)[0]
    if not file.is_file():
        return ()
    # QGIS keeps a GeoPackage's latest edits beside it, and a Shapefile's fields lie there too.
    beside = (
        file.with_name(f"{file.name}-wal"),
        file.with_suffix(".dbf"),
        file.with_suffix(".prj"),
    )
    files = [file, *filter(Path.exists, beside)]
    states = ((each.name, each.stat()) for each in files)
    # Copying tools restore the time of modification, but can't that of the last change.
    return tuple((name, of.st_size, of.st_mtime_ns, of.st_ctime_ns) for name, of in states)


def check_writable(path: Path, *, overwrite: bool) -> None:
    """Refuse, before any work, an output that must not or can't be written."""
    if path.is_dir():
        raise OutputError(f"{path} is a folder. Name a file to write.")
    if path.exists() and not overwrite:
        raise OutputError(f"{path} exists. Add --overwrite to replace it.")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise OutputError(f"Can't write in the folder {path.parent}: {error.strerror}.") from error


def check_distinct(inputs: list[Path], outputs: list[Path]) -> None:
    """Refuse an output that would replace an input or another output."""
    for position, output in enumerate(outputs):
        if output.exists() and any(is_same(output, other) for other in inputs):
            raise OutputError(f"{output} is also an input of this run. Choose another name.")
        if any(is_same(output, other) for other in outputs[:position]):
            raise OutputError(f"{output} is also another output of this run. Choose another name.")


def is_same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return one.resolve() == other.resolve()


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a draft path. On success the draft and its sidecar files take their real places."""
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=_draft_prefix(path)) as folder:
        yield Path(folder) / path.name
        for suffix in _SIDECARS.get(path.suffix.lower(), ()) if path.exists() else ():
            path.with_suffix(suffix).unlink(missing_ok=True)
        for draft in sorted(Path(folder).iterdir(), key=lambda file: file.name == path.name):
            draft.replace(path.parent / draft.name)


def clear_drafts(path: Path) -> None:
    """Remove what a killed run left of its attempt to write `path`."""
    path = path.resolve()
    for folder in path.parent.glob(f"{_draft_prefix(path)}*"):
        shutil.rmtree(folder, ignore_errors=True)


def _draft_prefix(path: Path) -> str:
    return f".rsgeo-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:10]}-"
