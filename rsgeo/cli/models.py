"""`rsgeo models`."""

import textwrap
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from rsgeo.cli.console import Console, with_console
from rsgeo.models import DEFAULT_TIERS, TIERS

if TYPE_CHECKING:
    from rsgeo.models.file import Model


@click.command()
@click.argument("names", metavar="[NAME|PATH]...", nargs=-1)
@with_console
def models(console: Console, names: tuple[str, ...]) -> None:
    """Show the shipped models, or a model file: classes, pixel sizes, scores, data and terms."""
    from rsgeo.models.catalogue import load_models, shipped_models

    found = [model for name in names or shipped_models() for model in load_models(name)]
    console.result(
        [asdict(model.card) | _file_facts(model) for model in found],
        [line for model in found for line in _describe(model)],
    )


def _file_facts(model: "Model") -> dict[str, Any]:
    from rsgeo.models.catalogue import shipped_models

    shipped, task = shipped_models(), model.card.task
    tiers = [
        tier for tier, names in TIERS.get(task, {}).items() if model.path in map(shipped.get, names)
    ]
    is_default = DEFAULT_TIERS.get(task) in tiers
    return {"path": str(model.path), "sha256": model.sha256, "default": is_default, "tiers": tiers}


def _describe(model: "Model") -> list[str]:
    card, facts = model.card, _file_facts(model)
    finest, coarsest = card.gsd_range
    is_grid = card.task == "classify"
    seen = f"in cells of {card.window_m:g} m" if is_grid else f"resampled to {card.gsd:g} m"
    sections = {
        "Task": [f"{card.task} ({card.architecture} network, {len(model.content) / 1e6:.1f} MB)"],
        "Tier": [", ".join(facts["tiers"]) + " (the default)" * facts["default"]],
        "Classes": [", ".join(card.classes)],
        "Pixels": [f"{finest:g} to {coarsest:g} m, {seen}"],
        "Scores": [
            f"{where}: " + ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
            for where, figures in card.scores.items()
        ],
        "Data": card.data,
        "Terms": ["NON-COMMERCIAL: it learned from data that forbids commercial use."]
        * card.non_commercial
        + [card.terms],
        "Compute": [", ".join(f"{n:,.4g} {unit}" for unit, n in card.compute.items())],
        "Made by": card.commands,
    }
    lines = [card.name]
    for title, entries in sections.items():
        for position, entry in enumerate(entries):
            lead = f"  {'' if position else title:<9}"
            lines += textwrap.wrap(
                entry, 100, initial_indent=lead, subsequent_indent=" " * 13, break_on_hyphens=False
            )
    return [*lines, ""]
