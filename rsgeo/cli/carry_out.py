"""Carrying out a prediction command: on one raster or mosaic, or on each of many inputs."""

import logging
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import click

from rsgeo.cli.console import Console
from rsgeo.cli.order import Order, Report, Task
from rsgeo.cli.outputs import Outputs
from rsgeo.errors import DeviceError, OutputError, RsgeoError
from rsgeo.output.record import read_record
from rsgeo.raster.aoi import AoiMissesError
from rsgeo.raster.inputs import expand_inputs, relative_names
from rsgeo.raster.mosaic import Imagery
from rsgeo.redaction import redacted, without_secrets

log = logging.getLogger(__name__)

_STATUSES = ("done", "skipped", "failed")


def carry_out(console: Console, order: Order, task: Task) -> None:
    sides = {
        role: path for role, path in {**task.rasters, "preview": order.preview}.items() if path
    }
    if order.out_dir:
        _each_apart(console, order, task, order.out_dir, sides)
    elif order.output:
        source = order.open(order.inputs)
        outputs = Outputs(console, order, task, source, sides | {"output": order.output})
        report = _deliver(task, source, outputs)
        console.result(report.record, [*report.table, *console.facts(report.facts)])


def _deliver(task: Task, source: Imagery, outputs: Outputs) -> Report:
    with outputs:
        report = task.run(source, outputs)
        outputs.write()
    cards = [m.card for m in task.models if m.sha256 in outputs.metadata["rsgeo_model_sha256"]]
    used = {"model": ", ".join(card.name for card in cards), "device": outputs.device}
    if restricted := [card.name for card in cards if card.non_commercial]:
        used["terms"] = f"non-commercial data taught {' and '.join(restricted)}; see `rsgeo models`"
    paths = {role: str(path) for role, path in outputs.paths.items()}
    return replace(
        report,
        record=used | {"summary": report.summary} | report.record | paths,
        facts=used | report.facts | paths,
    )


def _each_apart(
    console: Console, order: Order, task: Task, folder: Path, sides: dict[str, Path]
) -> None:
    if order.styles or any(path.parent != Path() for path in sides.values()):
        raise click.UsageError(
            "With --out-dir, a side output is a plain name that each input's name is put before, "
            "and there is no --styles."
        )
    rasters = [str(raster) for raster in expand_inputs(order.inputs)]
    stems = _stems(relative_names(rasters, order.inputs))
    plans = [
        {role: folder / f"{stem}_{path.name}" for role, path in sides.items()}
        | {"output": folder / f"{stem}.{order.format or 'gpkg'}"}
        for stem in stems
    ]
    _require_distinct(rasters, [path for paths in plans for path in paths.values()])
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    with console.progress("files") as progress:
        progress(0, len(rasters))
        for raster, paths in zip(rasters, plans, strict=True):
            row = {"input": without_secrets(raster), "output": str(paths["output"])}
            rows.append(row | _attempt(replace(console, quiet=True), order, task, raster, paths))
            progress(len(rows), len(rasters))
    tally = Counter(row["status"] for row in rows)
    width = max(len(row["input"]) for row in rows)
    lines = [f"{row['input']:<{width}}  {row['status']:<7}  {row['summary']}" for row in rows]
    totals = {status: tally[status] for status in _STATUSES}
    lines += ["", ", ".join(f"{count:,} {status}" for status, count in totals.items())]
    console.result(totals | {"files": rows}, lines)
    if tally["failed"]:
        raise SystemExit(1)


def _attempt(
    console: Console, order: Order, task: Task, raster: str, paths: dict[str, Path]
) -> dict[str, Any]:
    try:
        source = order.open(raster)
        outputs = Outputs(console, order, task, source, paths)
        if not order.overwrite and not outputs.is_unfinished and _is_done(task, outputs):
            return {"status": "skipped", "summary": "already done"}
        outputs.main.parent.mkdir(parents=True, exist_ok=True)
        report = _deliver(task, source, outputs)
    except AoiMissesError:
        return {"status": "skipped", "summary": "outside --aoi", "output": None}
    except DeviceError:
        raise  # it would fail every file alike
    except Exception as error:  # whatever one file does, the others are still wanted
        log.debug("Where it failed:", exc_info=True)
        is_explained = isinstance(error, RsgeoError | OSError)
        message = redacted(str(error) if is_explained else repr(error))
        log.warning("Failed: %s", message)
        return {"status": "failed", "summary": message, "error": message}
    return report.record | {"status": "done"}


def _is_done(task: Task, outputs: Outputs) -> bool:
    record = read_record(outputs.main, outputs.names[task.layer]) if outputs.main.exists() else {}
    if record.get("rsgeo_fingerprint") == outputs.fingerprint:
        return all(path.exists() for path in outputs.paths.values())
    if "rsgeo_version" in record:
        raise OutputError(
            f"{outputs.main} was made from another input, model or setting. Delete it, or add "
            "--overwrite to do every file again."
        )
    return False


def _require_distinct(rasters: list[str], outputs: list[Path]) -> None:
    taken = {os.path.realpath(raster).casefold() for raster in rasters}
    for path in outputs:
        if (name := os.path.realpath(path).casefold()) in taken:
            raise OutputError(
                f"{path} would be written for one input, but is also an input or another's output. "
                "Choose another --out-dir, or rename a file."
            )
        taken.add(name)


def _stems(names: list[str]) -> list[str]:
    """Without their endings, unless a.tif and a.jp2 would then share an output."""
    plain = [str(PurePosixPath(name).with_suffix("")) for name in names]
    counts = Counter(stem.casefold() for stem in plain)
    return [
        stem if counts[stem.casefold()] == 1 else f"{stem}_{name.rpartition('.')[2]}"
        for stem, name in zip(plain, names, strict=True)
    ]
