"""From a raster to the land-cover map and its figures."""

from functools import partial
from itertools import repeat

import numpy as np

from rsgeo.engine.devices import core_count
from rsgeo.raster.mosaic import Imagery
from rsgeo.tasks.base import Prediction, RunContext, Task, area_table
from rsgeo.tasks.cover import style
from rsgeo.tasks.cover.change import changed_polygons
from rsgeo.tasks.cover.find import find_cover
from rsgeo.tasks.cover.layers import CoverOutputs, shares
from rsgeo.tasks.cover.spec import CoverOptions
from rsgeo.tasks.dates import Dates, shared_ground
from rsgeo.tasks.transitions import compare_classes


class CoverTask(Task[CoverOptions]):
    def run(self, source: Imagery, context: RunContext) -> Prediction:
        options, job = self.options, self.job(source, self.models[0])
        names, zones, grid = job.card.classes, self.zones(job), job.grid
        earlier = self.earlier_imagery(source)
        dates, comparison = earlier and Dates(job, earlier), None
        jobs = [job, dates.earlier] if dates else [job]
        with self.running(jobs, context) as hooks:
            found, *before = map(find_cover, jobs, repeat(options.min_area), hooks)
        if dates:
            changes = changed_polygons(dates, found, before[0], options.min_area)
            ground = shared_ground(found.coverage, before[0].coverage)
            comparison = compare_classes(dates, *changes, style.class_colours(names), ground, zones)

        workers = options.workers or core_count()
        outputs = CoverOutputs(found.classes, names, source, grid, options.min_area, workers)
        layers = {"cover": outputs.layer(np.empty(0, object), np.empty(0, int))}
        if zones:
            pixels = zones.pixel_counts(found.classes.blocks(), len(names) + 1, grid)
            figures = [
                *shares(names, pixels[:, 1:]),
                *(comparison.zone_figures if comparison else ()),
            ]
            layers["zones"] = zones.layer(found.coverage, grid, figures)
        km2 = dict(zip(names, (found.areas_m2 / 1e6).round(6).tolist(), strict=True))
        total = found.areas_m2.sum()
        parts = {n: round(float(part), 4) for n, part in shares(names, found.areas_m2) if total}
        facts = {"mapped": f"{total / 1e6:,.3f} km²"}
        if "impervious" in parts:
            facts["impervious"] = f"{parts['impervious']:.1%}"
        prediction = Prediction(
            [job],
            layers,
            ", ".join(f"{name}: {part:.0%}" for name, part in parts.items()) or "no imagery",
            partial(style.draw, found.classes, names, grid),
            style.styles(names),
            {"class_km2": km2, "shares": parts},
            facts,
            [area_table("Class", km2)] if total else [],
            {"min_area_m2": f"{options.min_area:g}"},
            outputs.write_raster,
            outputs.parts,
            draws_raster=True,
        )
        return prediction.add(comparison)
