"""From a raster to the road layers and their figures."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from rsgeo.arrays import Array
from rsgeo.engine.job import Job
from rsgeo.raster.box import Box
from rsgeo.raster.grid import Grid
from rsgeo.raster.mosaic import Imagery
from rsgeo.tasks.base import Layers, Prediction, RunContext, Task
from rsgeo.tasks.baseline import MappedLayer
from rsgeo.tasks.dates import Dates
from rsgeo.tasks.roads import style
from rsgeo.tasks.roads.change import compare_dates
from rsgeo.tasks.roads.find import find_roads
from rsgeo.tasks.roads.layers import RoadLines, junctions, missing_metres, node_layer, road_layer
from rsgeo.tasks.roads.spec import RoadOptions
from rsgeo.tasks.roads.stretches import ComparedRoads
from rsgeo.vector.zones import Zones

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


class RoadTask(Task[RoadOptions]):
    def run(self, source: Imagery, context: RunContext) -> Prediction:
        options = self.options
        job = self.job(source, self.models[0])
        threshold = job.predictor.threshold("road", options.threshold)
        zones, baseline = self.zones(job), self.baseline(source)
        known = dates = compared = None
        if isinstance(baseline, MappedLayer):
            from rsgeo.tasks.roads.against import KnownRoads  # SciPy's trees are slow to import

            known = KnownRoads(baseline, job, options.tolerance)
        elif baseline:
            dates = Dates(job, baseline)
        on_probability = _mask_writer(job, context)
        with self.running([job, dates.earlier] if dates else [job], context) as hooks:
            found = find_roads(job, threshold, hooks[0], on_probability, options.max_gap)
            if dates:
                earlier = find_roads(dates.earlier, threshold, hooks[1], max_gap=options.max_gap)
                compared = compare_dates(dates, found, earlier, threshold)
        if known:
            compared = known.compare(found)

        if compared:
            cut = compared.roads
            lines = RoadLines.of([(cut.graph, found.widths)], threshold)
            roads = road_layer(lines, job, cut.verdicts)
            _add_lengths(compared, roads)
        else:
            lines = RoadLines.of(found.regions.graphs(), threshold)
            roads = road_layer(lines, job)
        layers = {"roads": roads, "nodes": node_layer(roads)}
        if zones:
            layers["zones"] = _zone_layer(zones, job.grid, lines, found.coverage, compared)
        figures, facts = _summary(layers)
        settings = {
            "threshold": threshold,
            "max_gap_m": f"{options.max_gap:g}",
            "tolerance_m": known and options.tolerance,
        }
        prediction = Prediction(
            [job],
            layers,
            facts["roads"],
            style.draw,
            style.styles(layers | compared.comparison.layers if compared else layers),
            figures,
            facts,
            settings=settings,
        )
        return prediction.add(compared.comparison if compared else None)


def _mask_writer(job: Job, context: RunContext) -> Callable[[Box, Array], None] | None:
    inner = job.grid.inner
    store = context.open_raster("mask", job.grid.cropped(inner), ["road"], "bilinear")
    if not store:
        return None

    def write(box: Box, probability: Array) -> None:
        part = box & inner
        store("road", part.moved(-inner.top, -inner.left), probability[part.within(box)])

    return write


def _summary(layers: Layers) -> tuple[dict[str, Any], dict[str, str]]:
    lines, junction_count = layers["roads"], len(junctions(layers["nodes"]))
    km = float(lines["length_m"].sum()) / 1000
    figures = {"length_km": round(km, 3), "lines": len(lines), "junctions": junction_count}
    figures["inferred_km"] = round(float(lines["inferred_m"].sum()) / 1000, 3)
    in_lines = f"{len(lines):,} line{'s' * (len(lines) != 1)}"
    with_junctions = f"{junction_count:,} junction{'s' * (junction_count != 1)}"
    facts = {"roads": f"{km:,.2f} km in {in_lines}, with {with_junctions}"}
    return figures, facts


def _add_lengths(compared: ComparedRoads, roads: "GeoDataFrame") -> None:
    comparison, lengths = compared.comparison, roads["length_m"]
    metres = {status: lengths[roads["status"] == status].sum() for status in ("new", "known")}
    metres["missing"] = missing_metres(comparison.layers["missing"]).sum()
    if unsure := lengths[roads["status"].isna()].sum():
        metres["unsure"] = unsure
    comparison.figures |= {f"{name}_km": round(float(m) / 1000, 3) for name, m in metres.items()}
    comparison.sentence = ", ".join(f"{m / 1000:,.2f} km {name}" for name, m in metres.items())
    comparison.facts = {"against": comparison.sentence} | comparison.facts


def _zone_layer(
    zones: Zones, grid: Grid, roads: RoadLines, coverage: Array, compared: ComparedRoads | None
) -> "GeoDataFrame":
    figures = [("road_km", zones.length(roads.lines, grid) / 1000)]
    if compared:
        new = roads.lines[compared.roads.is_changed]
        shown = zones.covered(compared.ground, grid)
        for name, lines in (("new_km", new), ("missing_km", compared.unseen)):
            figures.append((name, np.ma.array(zones.length(lines, grid) / 1000, mask=shown == 0)))
        figures += [] if "merged" in compared.comparison.layers else [("compared", shown)]
    return zones.layer(coverage, grid, figures)
