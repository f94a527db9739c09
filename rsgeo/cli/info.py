"""`rsgeo info`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from rsgeo.cli import options
from rsgeo.cli.console import Console, with_console
from rsgeo.redaction import without_secrets

if TYPE_CHECKING:
    from rasterio.crs import CRS

    from rsgeo.raster.source import Source
    from rsgeo.raster.stretch import Stretch
    from rsgeo.tasks.estimate import Outlook

_COARSEST_M = 1000  # past this, a raster may span more of the Earth than one grid can


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.model("Judge this model alone.  [default: every shipped one]")
@options.together(options.aoi, options.bands, options.crs, options.gsd, options.pixel_values)
@with_console
def info(
    console: Console, inputs: tuple[str, ...], model: str | None, aoi: str | None, **reading: Any
) -> None:
    """Show a raster or mosaic as rsgeo sees it, which models suit it, and how long each would take.

    \b
    rsgeo info city.tif
    rsgeo info worldview.tif --bands 5,3,2
    """
    from rsgeo.raster.ground import ground_grid
    from rsgeo.raster.mosaic import Mosaic, open_imagery

    source = open_imagery(inputs, aoi, **reading)

    from rsgeo.models.catalogue import load_models, shipped_models
    from rsgeo.tasks.estimate import measure_ground, outlooks

    names = [model] if model else shipped_models()
    judged = [each for name in names for each in load_models(name)]
    if source.coarsest_pixel > _COARSEST_M:
        source.require_pixels_up_to(max(each.card.gsd_range[1] for each in judged), "any model")
    first = source.open_tile(0) if isinstance(source, Mosaic) else source
    ground = measure_ground(source, aoi)
    models = outlooks(source, ground, judged)
    place, grid_crs = source.georeference, ground_grid(source, 1.0).crs
    is_shared = isinstance(source, Mosaic) and not source.asked.stretch
    stretches = (
        source.stretches if isinstance(source, Mosaic) and is_shared else {"": first.stretch}
    )
    about = "about " * ground.is_sampled
    facts = {
        "input": without_secrets(source.name),
        "size": f"{source.width:,} by {source.height:,} pixels",
        "CRS": _name(place.crs) + f"; worked on in {_name(grid_crs)}" * (grid_crs != place.crs),
        "pixel size": "{:.3g} by {:.3g} m on the ground".format(*place.pixel_size),
        "bands": f"{source.storage}; {_band_use(first)}",
        "stretch": "; ".join(f"{kind}: {_words(s)}".lstrip(": ") for kind, s in stretches.items()),
        "empty pixels": _empty_pixels(first),
        "valid area": f"{about}{ground.valid_km2:,.4g} of {ground.spanned_km2:,.4g} km²",
    }
    record = {
        "input": facts["input"],
        "tiles": len(source.tiles),
        "width": source.width,
        "height": source.height,
        "crs": place.crs and place.crs.to_string(),
        "grid_crs": grid_crs and grid_crs.to_string(),
        "pixel_size_m": place.pixel_size,
        "bands": source.bands.indexes,
        "stretch": asdict(first.stretch),
        "empty_pixels": facts["empty pixels"],
        "area_km2": ground.spanned_km2,
        "valid_km2": ground.valid_km2,
        "models": [asdict(each) | {"suits": each.seconds is not None} for each in models],
    }
    rows = [
        ["Model", "Task", "Expected time on this CPU"],
        *([m.model, m.task, _time(m)] for m in models),
    ]
    console.result(record, [*console.facts(facts), "", *console.table(rows)])


def _name(crs: "CRS | None") -> str:
    import pyproj

    if not crs:
        return "none (image coordinates)"
    code = crs.to_authority(confidence_threshold=100)
    return pyproj.CRS.from_wkt(crs.to_wkt()).name + (f" ({':'.join(code)})" if code else "")


def _band_use(source: "Source") -> str:
    numbers = ",".join(map(str, source.bands.indexes))
    if source.bands.palette is not None:
        return f"{numbers} through its palette"
    return f"{numbers} as {'grey' if len(source.bands.indexes) == 1 else 'red, green, blue'}"


def _words(stretch: "Stretch") -> str:
    if stretch == type(stretch)():
        return "none needed"
    ranges = (
        f"{low:.4g} to {high:.4g}" for low, high in zip(stretch.black, stretch.white, strict=True)
    )
    return ", ".join(ranges) + f", gamma {stretch.gamma:.2f}" * (stretch.gamma != 1)


def _empty_pixels(source: "Source") -> str:
    validity = source.validity
    marks = {
        f"nodata {validity.nodata or 0:g}": validity.nodata is not None,
        f"--nodata {validity.asked_nodata or 0:g}": validity.asked_nodata is not None,
        f"alpha in band {validity.alpha_band}": validity.alpha_band,
        "any usual fill, such as -9999": validity.may_have_fill,
        "a mask band": validity.mask_band,
        "the gaps between its tiles": validity.parts is not None,
    } | {f"an undeclared collar of {collar.fill:g}": True for collar in validity.collars}
    return ", ".join(text for text, applies in marks.items() if applies) or "none marked"


def _time(outlook: "Outlook") -> str:
    from rsgeo.tasks.estimate import duration_in_words

    if outlook.seconds is None:
        return f"too coarse: needs {outlook.needs_m:g} m"
    return duration_in_words(outlook.seconds)
