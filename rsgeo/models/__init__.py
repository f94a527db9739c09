"""The model file, its card and the shipped catalogue."""

# By task and tier. Of several counting models, the first that knows a class counts it.
TIERS: dict[str, dict[str, tuple[str, ...]]] = {
    "roads": {"fast": ("roads-fast",), "best": ("roads-best",)},
    "count": {
        "fast": ("vehicles-fast", "buildings-fast", "trees-fast"),
        "best": ("vehicles-fast", "count-swincounter", "trees-fast"),
    },
    "classify": {"fast": ("scenes-fast",), "best": ("scenes-stmsf",)},
}
# It is "best" where that beats "fast" by over three points in places never trained on.
DEFAULT_TIERS = {"roads": "best", "count": "fast", "classify": "fast"}
DEFAULTS = {task: TIERS[task][tier] for task, tier in DEFAULT_TIERS.items()}
