"""The array type that the modules share."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
