"""What the `rsgeo eval` commands share: their options, and their report."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rsgeo.cli import options
from rsgeo.cli.console import Console
from rsgeo.errors import DataError
from rsgeo.files import check_distinct, check_writable

if TYPE_CHECKING:
    from rsgeo.labels.examples import Example

log = logging.getLogger(__name__)

# Each figure's title and number format.
_ROWS = {
    "images": ("Images", ",.0f"),
    "km2": ("Ground scored (km²)", ",.3f"),
    "true_km": ("True roads (km)", ",.2f"),
    "found_km": ("Roads found (km)", ",.2f"),
    "pixel_precision": ("Pixel precision", ".3f"),
    "pixel_recall": ("Pixel recall", ".3f"),
    "pixel_f1": ("Pixel F1", ".3f"),
    "pixel_iou": ("Pixel IoU", ".3f"),
    "line_precision": ("Line precision (5 m)", ".3f"),
    "line_recall": ("Line recall (5 m)", ".3f"),
    "line_f1": ("Line F1 (5 m)", ".3f"),
    "apls": ("APLS", ".3f"),
    "scenes": ("Scenes", ",.0f"),
    "accuracy": ("Overall accuracy", ".2%"),
    "macro_f1": ("Macro F1", ".4f"),
    "land_use_accuracy": ("Land-use accuracy", ".2%"),
    "calibration_error": ("Calibration error", ".4f"),
    "true": ("True", ",.0f"),
    "counted": ("Counted", ",.0f"),
    "density_integral": ("Density integral", ",.0f"),
    "mae": ("MAE", ".2f"),
    "rmse": ("RMSE", ".2f"),
    "relative_mae": ("MAE / mean count", ".1%"),
    "match_m": ("Match within (m)", "g"),
    "point_precision": ("Point precision", ".3f"),
    "point_recall": ("Point recall", ".3f"),
    "point_f1": ("Point F1", ".3f"),
}

shared_options = options.together(
    click.argument("data", nargs=-1, required=True, type=options.PATH),
    options.labelled_data,
    click.option(
        "--split",
        type=click.Choice(["train", "val", "test"]),
        help="Which part of a split data set to score.  [default: test, else val]",
    ),
    options.tta,
    options.device,
    options.workers,
)


def plot_options(what: str, stem: str) -> options.Decorator:
    help_text = f"Where to draw {what}.  [default: a new {stem}*.png in this folder]"
    plot = click.option("--plot", type=options.file_ending(".png"), help=help_text)
    return options.together(plot, options.overwrite)


def truth_of_layer(data: Sequence[Path], labels: Path | None) -> Path | None:
    """The true layer, if DATA is a finished layer and not imagery."""
    from rsgeo.labels.examples import is_vector

    if not is_vector(data[0]) or data[0].suffix.lower() in (".zip", ".kmz"):
        return None
    if len(data) > 1 or not labels:
        raise click.UsageError("Give one layer to score, and the truth as --labels.")
    options.ignored("on a finished layer", "model", "threshold", "tta", "device", "split", "bands")
    return labels


def require_truth(amount: float, kind: str) -> None:
    if not amount:
        raise DataError(
            f"Nothing was scored, since no labelled {kind} lies on the imagery or within --aoi. "
            "Check the labels' CRS and their classes."
        )


def warn_if_unsplit(split: str | None) -> None:
    if split in (None, "train"):
        log.info("This is no val or test split. A model scores too well on what it was trained on.")


def score_each(
    console: Console, examples: Sequence["Example"], score: Callable[["Example", str], None]
) -> None:
    from rsgeo.labels.examples import place_names
    from rsgeo.raster.aoi import AoiMissesError

    names, scored = place_names(examples), 0
    warn_if_unsplit(examples[0].split)
    with console.progress("images") as progress:
        for done, example in enumerate(examples, 1):
            with suppress(AoiMissesError):
                score(example, f"{names[example.place]} {example.split or ''}".strip())
                scored += 1
            progress(done, len(examples))
    if not scored:
        raise DataError("--aoi misses every image.")


def checked_plot(asked: Path | None, stem: str, data: Sequence[Path], overwrite: bool) -> Path:
    path, number = asked or Path(f"{stem}.png"), 1
    while path.exists() and not asked:
        number += 1
        path = Path(f"{stem}-{number}.png")
    check_distinct(list(data), [path])
    check_writable(path, overwrite=overwrite)
    return path


def report(
    console: Console,
    facts: dict[str, str],
    figures: Mapping[str, Mapping[str, float]],
    per_class: Mapping[str, Mapping[str, float]] | None = None,
) -> None:
    rows = [["", *figures]]
    for key, (title, style) in _ROWS.items():
        cells = [format(column[key], style) if key in column else "" for column in figures.values()]
        if any(cells):
            rows.append([title, *cells])
    record, lines = facts | {"scores": figures}, [*console.table(rows), "", *console.facts(facts)]
    if per_class:
        rows = [["Class", "Scenes", "Precision", "Recall", "F1"]]
        for name, (count, *shares) in ((name, row.values()) for name, row in per_class.items()):
            rows.append([name, f"{count:,}", *(f"{share:.3f}" for share in shares)])
        record, lines = record | {"classes": per_class}, [*console.table(rows), "", *lines]
    console.result(record, lines)
