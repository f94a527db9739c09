"""Which split a file belongs to, by the folders that it lies in."""

import re
from collections.abc import Iterable

SPLITS = ("train", "val", "test")
_SPLIT_FOLDER = re.compile(r"(train|val|test)(?:id|idation|ing|_data|_?set|\d{4})?")


def split_named(text: str) -> str | None:
    match = _SPLIT_FOLDER.fullmatch(text.strip().lower())
    return match[1] if match else None


def split_of(named: Iterable[str], below: Iterable[str]) -> str | None:
    """`below` are the folders under the one that the user `named`, and have the first say.

    Of several, the most held-out counts, so that no test image is ever trained on.
    """
    for folders in (below, named):
        if found := [split for split in map(split_named, folders) if split]:
            return max(found, key=SPLITS.index)
    return None
