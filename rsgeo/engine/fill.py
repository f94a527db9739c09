"""What a network is shown where there is no imagery."""

import cv2
import numpy as np

from rsgeo.arrays import Array


def mirrored_into_gaps(rgb: Array, shown: Array) -> Array:
    """Each empty pixel takes the colour that lies as far beyond the nearest rim of the imagery."""
    is_empty = ~shown
    _, numbers = cv2.distanceTransformWithLabels(
        is_empty.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    # OpenCV numbers the pixels with imagery from 1, row by row.
    places = np.flatnonzero(shown)[np.asarray(numbers[is_empty], int) - 1]
    nearest = np.stack(np.divmod(places, shown.shape[1]))
    last = np.array(shown.shape)[:, None] - 1
    beyond = (2 * nearest - np.nonzero(is_empty)).clip(0, last)
    filled = rgb.copy()
    filled[:, is_empty] = rgb[:, *np.where(shown[*beyond], beyond, nearest)]
    return filled
