from itertools import product
from pathlib import Path

import numpy as np
import pytest

from rsgeo.data.examples import Example
from rsgeo.data.hold_out import hold_out
from rsgeo.data.pack import FOREGROUND, Chip
from tests.support import write_picture


def splits_by_row(names):
    pairs = []
    for row, column in product(names, names[:3]):
        path = Path(f"scene_{row}_{column}.png")
        write_picture(path, np.zeros((3, 64, 64), np.uint8))
        chip = Chip(np.zeros((64, 64, 3), np.uint8), np.full((64, 64), FOREGROUND, np.uint8))
        pairs.append((Example(path, path, Path(), None), chip))
    found = {}
    for example, chip in hold_out(iter(pairs), [example for example, _ in pairs]):
        found.setdefault(int(example.image.stem.split("_")[1]), set()).add(chip.split)
    return [found.get(row) for row in names]


@pytest.mark.parametrize(("step", "left_out"), [(64, 0), (32, 1), (16, 3), (1, 1)])
def test_tiles_without_georeferencing_that_may_overlap_val_are_not_trained_on(step, left_out):
    splits = splits_by_row(range(0, 8 * step, step))
    assert splits == [{"train"}] * (7 - left_out) + [None] * left_out + [{"val"}]
