"""The network's output over the whole grid, blended from windows on demand."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock

import cv2
import numpy as np

from rsgeo.arrays import Array
from rsgeo.engine.fill import mirrored_into_gaps
from rsgeo.engine.runtime import OnDevice, Runtime
from rsgeo.engine.windows import Lattice, blend_weights
from rsgeo.errors import ModelError
from rsgeo.raster.box import Box, Pixels

_RIM_ONLY_WEIGHT = 1e-6
_NO_WEIGHT = 1e-30


@dataclass(frozen=True)
class Patch:
    """A part of the field. `box` is in field pixels, each `stride` grid pixels wide."""

    box: Box
    values: OnDevice  # (channels, rows, columns) float32; a block's is zero where not valid
    valid: Array
    shown: Array  # which grid pixels have imagery


class Field:
    """A pixel's value never depends on who asks for it.

    Neighbouring blocks need the same windows. Each is computed once and kept until the last of
    `planned_reads` that needs it has it.
    """

    def __init__(
        self,
        read_pixels: Callable[[Box], Pixels],
        lattice: Lattice,
        runtime: Runtime,
        window_pool: Executor,
        planned_reads: Iterable[Box],
    ) -> None:
        self._read_pixels, self._lattice, self._runtime = read_pixels, lattice, runtime
        self._window_pool = window_pool
        self._card = lattice.card
        self._uses_left = Counter(w for box in planned_reads for w in lattice.covering(box))
        self._batches: dict[Box, Future[dict[Box, Patch]]] = {}
        self._lock = Lock()
        card = self._card
        weights = blend_weights(card.window // card.stride, card.overlap // card.stride)
        self._weights = runtime.to_device(weights)

    def read(self, grid_box: Box) -> Patch:
        card, runtime = self._card, self._runtime
        box = grid_box.coarsened(card.stride)
        values = runtime.zeros((card.channels, *box.shape))
        total, valid = runtime.zeros(box.shape), np.zeros(box.shape, bool)
        shown = np.zeros(box.scaled(card.stride).shape, bool)
        for window, batch in self._request(self._lattice.covering(grid_box)):
            patch = batch.result().get(window)
            if patch and (shared := patch.box & box).area:
                weight = self._weights[shared.within(window.coarsened(card.stride))]
                if self._lies_in_rim(patch.box.scaled(card.stride), window):
                    weight = weight * _RIM_ONLY_WEIGHT
                there, here = shared.within(patch.box), shared.within(box)
                values[:, *here] += patch.values[:, *there] * weight
                total[here] += weight
                valid[here] |= patch.valid[there]
                fine = shared.scaled(card.stride)
                shown[fine.within(box.scaled(card.stride))] |= patch.shown[
                    fine.within(patch.box.scaled(card.stride))
                ]
        values *= runtime.to_device(valid) / (total + _NO_WEIGHT)
        return Patch(box, runtime.to_host(values), valid, shown)

    def _request(self, windows: list[Box]) -> list[tuple[Box, Future[dict[Box, Patch]]]]:
        with self._lock:
            new = [window for window in windows if window not in self._batches]
            size = self._runtime.batch_size
            for batch in (new[start : start + size] for start in range(0, len(new), size)):
                self._batches |= dict.fromkeys(
                    batch, self._window_pool.submit(self._predict, batch)
                )
            requested = [(window, self._batches[window]) for window in windows]
            for window in windows:
                self._uses_left[window] -= 1
                if self._uses_left[window] <= 0:
                    del self._batches[window], self._uses_left[window]
            return requested

    def _lies_in_rim(self, seen: Box, window: Box) -> bool:
        """Whether a neighbouring window sees all of this imagery, and more around it."""
        return not (seen & window.grown(-self._card.overlap)).area

    def _predict(self, windows: list[Box]) -> dict[Box, Patch]:
        by_shape = defaultdict(list)
        for window in windows:
            pixels = self._read_pixels(window)
            if pixels.valid.any():
                seen = self._around_imagery(window, pixels.valid)
                rgb, shown = pixels.rgb[:, *seen.within(window)], pixels.valid[seen.within(window)]
                if self._card.mirrors_into_gaps and not shown.all():
                    rgb = mirrored_into_gaps(rgb, shown)
                by_shape[seen.shape].append((window, seen, rgb, shown))
        return {
            window: self._patch(seen, output, shown)
            for alike in by_shape.values()
            for (window, seen, _, shown), output in zip(
                alike, self._runtime.predict(np.stack([each[2] for each in alike])), strict=True
            )
        }

    def _around_imagery(self, window: Box, shown: Array) -> Box:
        """The least of the window that the network takes, so a collar costs and changes nothing."""
        multiple = self._card.size_multiple
        tight = Box.around(shown).coarsened(multiple).scaled(multiple)
        return tight.moved(window.top, window.left)

    def _patch(self, seen: Box, output: OnDevice, shown: Array) -> Patch:
        box = seen.coarsened(self._card.stride)
        if output.shape != (self._card.channels, *box.shape):
            raise ModelError(f"The output of {self._card.name} does not match its card.")
        if shown.all():
            return Patch(box, output, *(_everywhere(part.shape) for part in (box, seen)))
        share = cv2.resize(shown * np.uint8(255), box.shape[::-1], interpolation=cv2.INTER_AREA)
        return Patch(box, output, share > 0, shown)


@lru_cache(16)
def _everywhere(shape: tuple[int, int]) -> Array:
    """Shared by the windows that wait. A broadcast True is as small, but far slower to read."""
    return np.ones(shape, bool)
