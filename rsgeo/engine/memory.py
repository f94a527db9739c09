"""When freed memory goes back to the system."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's names for its settings
_LARGEST_REUSED_BYTES, _SPARE_BYTES = 32 * 2**20, 2**30


def reuse_freed_memory() -> None:
    """glibc hands a large array's pages back at once, and the next has to fault them in again.

    This changes the whole process and raises its peak, so it is for the training command alone.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, _LARGEST_REUSED_BYTES)
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, _SPARE_BYTES)


def release_freed_memory() -> None:
    """glibc keeps what a thread has freed for that thread, where the next phase can't use it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
