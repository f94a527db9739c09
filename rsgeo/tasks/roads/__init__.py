"""Road networks."""

DEFAULT_MODEL = "roads-fast"
DEFAULT_TOLERANCE_M = 10.0  # between a mapped line and its road, since imagery is often shifted
