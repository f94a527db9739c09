"""Scene labels: from a raster to a labelled grid."""

from rsgeo.models import DEFAULTS

(DEFAULT_MODEL,) = DEFAULTS["classify"]
