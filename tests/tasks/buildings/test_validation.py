import numpy as np
import pytest

from rsgeo.data.pack import BACKGROUND, CORE, FOREGROUND, Chip
from rsgeo.engine.field import Patch
from rsgeo.raster.box import Box
from rsgeo.tasks.buildings.validation import OutlineValStats, best_threshold, place_scores


def street(houses, sureness):
    """A row of houses, which a network draws with this probability."""
    house = np.full((40, 40), BACKGROUND, np.uint8)
    house[8:32, 8:32], house[12:28, 12:28] = FOREGROUND, CORE
    labels = np.tile(house, houses)
    planes = np.stack([(labels != BACKGROUND) * sureness, labels == CORE])[:, ::2, ::2]
    shown = np.ones(labels.shape, bool)
    patch = Patch(Box(0, 0, *planes.shape[1:]), planes.astype(np.float32), shown[::2, ::2], shown)
    return [OutlineValStats(patch, Chip(np.zeros((*labels.shape, 3), np.uint8), labels), 2)]


def test_a_timid_network_gets_a_lower_threshold():
    stats = street(100, 0.69)
    threshold = best_threshold({"town": stats}, 0.5)
    assert place_scores(stats, 0.5)["polygon F1"] == 0
    assert threshold < 0.5 and place_scores(stats, threshold)["polygon F1"] == pytest.approx(1)


def test_a_few_outlines_move_no_threshold():
    assert best_threshold({"town": street(20, 0.69)}, 0.5) == 0.5
