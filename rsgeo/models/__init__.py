"""The model file, its card and the shipped catalogue."""

# By task. Counting has a model for each group of classes.
DEFAULTS: dict[str, tuple[str, ...]] = {
    "roads": ("roads-fast",),
    "count": ("vehicles-fast", "buildings-fast", "trees-fast"),
    "classify": ("scenes-fast",),
}
