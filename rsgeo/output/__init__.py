"""Writers for layers, rasters and previews."""
