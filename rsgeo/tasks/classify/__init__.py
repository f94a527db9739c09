"""Scene labels: from a raster to a labelled grid."""

DEFAULT_MODEL = "scenes-fast"
