"""Running a model over a raster, block by block."""
