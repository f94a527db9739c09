"""Reading any raster as 8-bit RGB on a ground grid."""
