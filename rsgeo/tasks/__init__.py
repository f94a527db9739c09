"""One folder per task: from a network's field to features."""
