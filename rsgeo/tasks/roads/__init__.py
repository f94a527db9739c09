"""Road networks."""

from rsgeo.models import DEFAULTS

(DEFAULT_MODEL,) = DEFAULTS["roads"]
DEFAULT_TOLERANCE_M = 10.0  # between a mapped line and its road, since imagery is often shifted
DEFAULT_MAX_GAP_M = 60.0
LONGEST_GAP_M = 200.0
