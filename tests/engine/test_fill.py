import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rsgeo.engine.fill import mirrored_into_gaps


def test_a_straight_rim_is_a_mirror():
    rgb = np.random.default_rng(0).integers(1, 256, (3, 20, 30), np.uint8)
    shown = np.ones((20, 30), bool)
    shown[:, 22:] = False
    expected = np.pad(rgb[..., :22], ((0, 0), (0, 0), (0, 8)), "reflect")
    assert np.array_equal(mirrored_into_gaps(rgb * shown, shown), expected)


@given(st.integers(0, 1000), st.floats(0, 1))
def test_imagery_is_kept_and_no_gap_is_left(seed, share):
    random = np.random.default_rng(seed)
    shown = random.random((17, 23)) < share
    shown[3, 5] = True
    rgb = random.integers(1, 256, (3, 17, 23), np.uint8) * shown
    filled = mirrored_into_gaps(rgb, shown)
    assert np.array_equal(filled * shown, rgb) and filled.all()
