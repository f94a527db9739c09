"""Results to stdout; progress and logs to stderr."""

import functools
import json
import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import click

from rsgeo.api.report import Report
from rsgeo.errors import RsgeoError, UsageError
from rsgeo.messages import LABELS_VARIABLE, as_flag, in_dialog, spelled, template_of
from rsgeo.redaction import redacted

# In a log file every redraw of the bar stays, so it is redrawn seldom.
_REDRAW_SECONDS = {True: 0.2, False: 15.0}
_JSON_SECONDS = 0.5


@dataclass(frozen=True)
class Console:
    as_json: bool
    quiet: bool

    def show(self, report: Report) -> None:
        report = report.spelled(as_flag)
        if report.summary:
            click.echo(json.dumps(report.summary) if self.as_json else str(report))
        if report.has_failed:
            raise SystemExit(1)

    @contextmanager
    def meter(self, unit: str, device: str = "") -> Iterator[Callable[[float, float], None]]:
        """Yield a function of (done, total)."""
        from tqdm import tqdm

        bar = None
        printed_at = -_JSON_SECONDS

        def update(done: float, total: float) -> None:
            nonlocal bar, printed_at
            if self.quiet:
                return
            if self.as_json:
                if done >= total or time.monotonic() - printed_at > _JSON_SECONDS:
                    click.echo(json.dumps({"done": done, "total": total, "unit": unit}), err=True)
                    printed_at = time.monotonic()
                return
            if bar is None:
                digits = 0 if total >= 100 or isinstance(total, int) else 1 if total >= 10 else 2
                amounts = f"{{n:.{digits}f}}/{{total:.{digits}f}} {unit}"
                bar = tqdm(
                    total=total,
                    initial=done,
                    mininterval=_REDRAW_SECONDS[sys.stderr.isatty()],
                    maxinterval=60,
                    desc=device,
                    bar_format="{l_bar}{bar}| " + amounts + ", {remaining} left",
                )
            bar.update(min(done, total) - bar.n)

        try:
            yield update
        finally:
            if bar is not None:
                bar.close()


def _worded(template: str) -> str:
    """The QGIS plugin runs this program, and tells it the labels of its dialog's fields."""
    labels = os.environ.get(LABELS_VARIABLE)
    return in_dialog(json.loads(labels), template) if labels else spelled(template, as_flag)


class _AboveTheBar(logging.Handler):
    """Shows each warning once, since every raster of a data set may give the same."""

    def __init__(self) -> None:
        super().__init__()
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        text = _worded(getattr(record, "template", None) or redacted(self.format(record)))
        if text not in self._warned:
            tqdm.write(text, file=sys.stderr)
        if record.levelno == logging.WARNING:
            self._warned.add(text)


def with_console(command: Callable[..., None]) -> Callable[..., None]:
    """Add --json, -q and -v, pass a Console first, and show each failure as one message."""

    @click.option("--json", "as_json", is_flag=True, help="Print results and progress as JSON.")
    @click.option("-q", "--quiet", is_flag=True, help="Print no progress.")
    @click.option("-v", "--verbose", is_flag=True, help="Log details, and GDAL's warnings.")
    @functools.wraps(command)
    def run(as_json: bool, quiet: bool, verbose: bool, **options: Any) -> None:
        log = logging.getLogger("rsgeo")
        log.setLevel(logging.DEBUG if verbose else logging.WARNING if quiet else logging.INFO)
        log.handlers = [_AboveTheBar()]
        logging.getLogger("rasterio").handlers = (
            log.handlers if verbose else [logging.NullHandler()]
        )
        # Unwinding, unlike dying, removes the drafts of outputs.
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            command(Console(as_json, quiet), **options)
        except UsageError as error:
            raise click.UsageError(_worded(error.template), click.get_current_context()) from error
        except (RsgeoError, OSError) as error:
            log.debug("Where it failed:", exc_info=True)
            raise click.ClickException(_worded(template_of(error))) from error
        finally:
            signal.signal(signal.SIGTERM, previous)

    return run
