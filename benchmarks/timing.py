"""Timing whole processes, on Linux and macOS."""

import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for the peers too


def apart(function, *arguments):
    """In another process, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def timed(*command):
    """Seconds and peak MiB."""
    started = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{shlex.join(map(str, command))} failed")
    mebibyte = 2**20 if sys.platform == "darwin" else 2**10
    return time.perf_counter() - started, usage.ru_maxrss / mebibyte


def run(*words):
    return timed(sys.executable, "-m", "rsgeo", *words)
