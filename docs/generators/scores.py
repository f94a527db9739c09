"""The tables of scores in models.md, from the models' cards.

A comment such as `<!-- scores of roads-best, roads-fast: line F1, APLS -->` asks for a table, which
replaces the one below it.
"""

import re

from docs.generators.markdown import table
from rsgeo.models.catalogue import load_model

_REQUEST = re.compile(r"(<!-- scores of (.+?): (.+?) -->\n\n)(?:\|.*\n)*")
# In the order of the rows. A place that no shipped model has learned from is True.
_PLACES = {
    "vegas": ("Las Vegas, 24 images", True),
    "cities": ("A dense US city, 69 images", True),
    "tropics": ("Rural tropics, 30 images", True),
    "florida": ("Florida, 1,088 buildings", True),
    "korea": ("Rural Korea, 46 buildings", True),
    "mumbai": ("Mumbai", True),
    "london": ("London, 22,760 trees", True),
    "drone_cars": ("A street from a drone, 982 cars", True),
    "cells": ("365 cells under 200 m wide, model-labelled", True),
    "wide_cells": ("128 wider cells, model-labelled", True),
    "cells_at_10m": ("51 of those, coarsened to 10 m", True),
    "cells_at_30m": ("31 of those, coarsened to 30 m", True),
    "resisc45": ("RESISC45, 6,300 scenes", False),
    "eurosat": ("EuroSAT, 897 scenes at 10 m", False),
    "massachusetts": ("Massachusetts, 10 images", False),
    "dubai": ("Dubai, 9 images", False),
    "tokyo": ("Tokyo, 9 images", False),
    "openaerialmap": ("OpenAerialMap, 4 drone mosaics", False),
    "california": ("California, 8,759 trees", False),
    "neon": ("NEON's woodland, 1,783 trees", False),
    "dota": ("DOTA, 194 images", False),
    "coarse_dota": ("DOTA at 0.5 m, as JPEG", False),
}
_FORMATS = {
    "accuracy": ".1%",
    "land-use accuracy": ".1%",
    "MAE over mean count": ".1%",
    "count's error": "+.0%",
}


def with_tables(page: str) -> str:
    return _REQUEST.sub(lambda found: f"{found[1]}{_table(found[2], found[3])}\n", page)


def _table(models: str, measures: str) -> str:
    scores = {name: load_model(name).card.scores for name in models.split(", ")}
    splits = dict.fromkeys(split for each in scores.values() for split in each)
    rows = (
        [_title(split), *(_cell(each.get(split, {}), measures) for each in scores.values())]
        for place in _PLACES
        for split in splits
        if split.startswith(f"{place} test")
    )
    return table(["Place", *(f"`{name}`" for name in scores)], rows)


def _title(split: str) -> str:
    """Of a key such as "dota test: ship"."""
    place, _, name = split.partition(" test")
    title, is_unseen = _PLACES[place]
    title += f": `{name[2:]}`" * place.endswith("dota")
    return title + ", never trained on" * is_unseen


def _cell(figures: dict[str, float], measures: str) -> str:
    names = [name for name in measures.split(", ") if name in figures]
    if not names:
        return "Not measured"
    return " / ".join(format(figures[name], _FORMATS.get(name, ".3f")) for name in names)
