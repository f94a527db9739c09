"""Scene labels: from a raster to a labelled grid."""
