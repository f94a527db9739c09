"""Running blocks on a Dask cluster."""

import math
import pickle
import time
import warnings
from collections import defaultdict, deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any

from distributed import Client, Future, wait

from rsgeo import __version__
from rsgeo.engine.blocks import Piece, Work, run_blocks
from rsgeo.engine.devices import choose_device
from rsgeo.engine.runtimes import Runtime, start_runtime
from rsgeo.errors import DeviceError, RasterError, RsgeoError
from rsgeo.models.file import Model
from rsgeo.raster.grid import Box
from rsgeo.raster.opening import is_path

_CONNECT_SECONDS = 8
_PATIENCE_SECONDS = 60  # for a cluster with no workers
_MAX_GROUP_SIDE = 4  # neighbouring blocks share windows, so a task is a square of them
_TASKS_PER_THREAD = 2
_starting = Lock()


@dataclass(frozen=True)
class _Assignment:
    """What a worker is sent once. It keeps the network and the open files between tasks."""

    work: Work
    model: Model
    device: str
    tta: bool

    @cached_property
    def runtime(self) -> Runtime:
        return start_runtime(self.model, choose_device(self.device), self.tta)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Assignment, (self.work, self.model, self.device, self.tta)


class Cluster:
    def __init__(self, address: str, model: Model, device: str, tta: bool) -> None:
        self.name = f"Dask workers at {address}"
        self._address, self._settings = address, (model, device, tta)
        with self._connected():
            pass  # so that a wrong address shows before any work

    def run(self, work: Work, boxes: Sequence[Box]) -> Generator[tuple[Box, Piece]]:
        source = work.reader.source
        if not all(is_path(tile.origin) for tile in source.tiles):
            raise RasterError("A cluster's workers can't read an open dataset. Pass its path.")
        with self._connected() as client:
            # As a task's result, unlike scattered data, it outlives the workers that hold it.
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # on its size
                content = pickle.dumps(_Assignment(work, *self._settings))
                assignment = client.submit(_unpack, content, __version__, pure=False)
            waiting = deque(_groups(work, boxes, self._threads(client)))
            running: set[Future[Any]] = set()
            while waiting or running:
                room = _TASKS_PER_THREAD * self._threads(client) - len(running)
                for _ in range(min(room, len(waiting))):
                    running.add(
                        client.submit(_run_group, assignment, waiting.popleft(), pure=False)
                    )
                with suppress(TimeoutError):
                    finished, running = wait(running, timeout=2, return_when="FIRST_COMPLETED")
                    for future in finished:
                        yield from future.result()

    @contextmanager
    def _connected(self) -> Iterator[Client]:
        try:
            client = Client(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise DeviceError(
                f"No Dask scheduler answers at {self._address}. Start one with `dask scheduler`, "
                "or drop --scheduler."
            ) from error
        try:
            with client.as_current():
                yield client
        except RsgeoError:
            raise
        except Exception as error:  # whatever a worker raised, or the loss of the scheduler
            raise DeviceError(
                f"The run failed on the cluster at {self._address}: {error!r}. Check that it is up "
                f"and that its workers have rsgeo {__version__}."
            ) from error
        finally:
            client.close(timeout=2)

    def _threads(self, client: Client) -> int:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (threads := sum(client.nthreads().values())):
            if time.monotonic() > deadline:
                raise DeviceError(
                    f"The scheduler at {self._address} has no workers. Start some with "
                    f"`dask worker {self._address}`."
                )
            time.sleep(0.5)
        return int(threads)


def _groups(work: Work, boxes: Sequence[Box], threads: int) -> list[list[Box]]:
    """As large as leaves each thread a few tasks."""
    across = min(_MAX_GROUP_SIDE, max(1, math.isqrt(len(boxes) // (4 * threads))))
    groups = defaultdict(list)
    for box in boxes:
        groups[box.top // (across * work.side), box.left // (across * work.side)].append(box)
    return list(groups.values())


def _unpack(content: bytes, version: str) -> _Assignment:
    if version != __version__:
        raise DeviceError(f"A Dask worker has rsgeo {__version__}, not {version}. Use one version.")
    assignment: _Assignment = pickle.loads(content)
    return assignment


def _run_group(assignment: _Assignment, boxes: list[Box]) -> list[tuple[Box, Piece]]:
    with _starting:
        runtime = assignment.runtime
    try:
        return list(run_blocks(assignment.work, boxes, runtime, workers=1))
    except RasterError as error:
        cause = str(error)  # raised below, since GDAL's errors behind it can't be sent back
    raise RasterError(
        f"A Dask worker can't read the input: {cause} Every worker must see it under the same path "
        "or URL."
    )
