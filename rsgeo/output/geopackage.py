"""What is particular to a GeoPackage: it holds the user's other layers, and its styles."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rsgeo.errors import OutputError

_ALL_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
_OUR_TABLES = """
    SELECT table_name FROM gpkg_metadata_reference JOIN gpkg_metadata ON id = md_file_id
    WHERE table_name IS NOT NULL AND metadata LIKE '%rsgeo_version%'
"""
_GEOMETRY_COLUMNS = """
    SELECT table_name, column_name FROM gpkg_geometry_columns WHERE table_name = ? COLLATE NOCASE
"""
_ROWS_OF_A_LAYER = {
    "gpkg_metadata": "id IN (SELECT md_file_id FROM gpkg_metadata_reference WHERE table_name = ?)",
    "gpkg_metadata_reference": "table_name = ?",
    "gpkg_data_columns": "table_name = ?",
    "gpkg_extensions": "table_name = ?",
    "gpkg_geometry_columns": "table_name = ?",
    "gpkg_ogr_contents": "table_name = ?",
    "gpkg_contents": "table_name = ?",
    "layer_styles": "f_table_name = ? AND owner = 'rsgeo'",
}
# QGIS's own table. It reads a layer's default style from here when the layer is added.
_STYLE_TABLE = """
    CREATE TABLE IF NOT EXISTS layer_styles (
        id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, f_table_catalog TEXT(256),
        f_table_schema TEXT(256), f_table_name TEXT(256), f_geometry_column TEXT(256),
        styleName TEXT(30), styleQML TEXT, styleSLD TEXT, useAsDefault BOOLEAN, description TEXT,
        owner TEXT(30), ui TEXT(30), update_time DATETIME
    );
    INSERT OR IGNORE INTO gpkg_contents (table_name, data_type, identifier)
    VALUES ('layer_styles', 'attributes', 'layer_styles');
"""
_DROP_OUR_STYLE = """
    DELETE FROM layer_styles WHERE f_table_name = :layer AND styleName = 'rsgeo' AND owner = 'rsgeo'
"""
# A default that the user saved stays the default.
_ADD_OUR_STYLE = """
    INSERT INTO layer_styles (
        f_table_catalog, f_table_schema, f_table_name, f_geometry_column, styleName, styleQML,
        styleSLD, description, owner, update_time, useAsDefault
    )
    SELECT '', '', table_name, column_name, 'rsgeo', :style, '', '', 'rsgeo',
        strftime('%Y-%m-%dT%H:%M:%fZ'),
        NOT EXISTS (SELECT 1 FROM layer_styles WHERE f_table_name = :layer AND useAsDefault)
    FROM gpkg_geometry_columns WHERE table_name = :layer
"""


def layers_in(path: Path) -> dict[str, bool] | None:
    """A GeoPackage's tables in lower case, and whether rsgeo wrote each. None for other files."""
    if path.suffix.lower() != ".gpkg" or not path.is_file():
        return None
    try:
        with closing(sqlite3.connect(path)) as database:
            tables = {name.lower(): False for (name,) in database.execute(_ALL_TABLES)}
            if "gpkg_contents" not in tables:
                return None
            ours = database.execute(_OUR_TABLES) if "gpkg_metadata" in tables else ()
            return tables | {name.lower(): True for (name,) in ours}
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
            return None
        raise OutputError(f"Can't open {path}: {error}.") from error


@contextmanager
def edited_as_draft(path: Path, draft: Path) -> Iterator[None]:
    """Copy the GeoPackage to `draft`, and on success back, in one transaction.

    Unlike replacing the file, that is safe while QGIS has it open.
    """
    with closing(sqlite3.connect(path)) as original:
        version = original.execute("PRAGMA data_version").fetchone()
        with closing(sqlite3.connect(draft)) as copy:
            original.backup(copy, progress=_stop_if_locked)
        yield
        if original.execute("PRAGMA data_version").fetchone() != version:
            raise sqlite3.OperationalError("another program saved it meanwhile. Run this again.")
        with closing(sqlite3.connect(draft)) as copy:
            copy.backup(original, progress=_stop_if_locked)
    draft.unlink()


def store_style(path: Path, layer: str, style: str) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(_STYLE_TABLE)
        for statement in (_DROP_OUR_STYLE, _ADD_OUR_STYLE):
            database.execute(statement, {"layer": layer, "style": style})


def drop_layer(path: Path, layer: str) -> None:
    """With its index, and its rows in the GeoPackage's own tables."""
    with closing(sqlite3.connect(path)) as database, database:
        tables = {name for (name,) in database.execute(_ALL_TABLES)}
        for table, column in database.execute(_GEOMETRY_COLUMNS, (layer,)).fetchall():
            for name in (f"rtree_{table}_{column}", table):
                quoted = name.replace('"', '""')
                database.execute(f'DROP TABLE IF EXISTS "{quoted}"')
            for own, where in _ROWS_OF_A_LAYER.items():
                if own in tables:
                    database.execute(f"DELETE FROM {own} WHERE {where}", (table,))


def _stop_if_locked(status: int, *_: int) -> None:
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        raise sqlite3.OperationalError("another program is editing it. Save or close it there.")
