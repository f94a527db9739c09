"""The errors that rsgeo raises. Each message names the cause and what to do next."""

from rsgeo.redaction import redacted


class RsgeoError(Exception):
    """Base of every error that the user can mend."""

    def __init__(self, message: str) -> None:
        super().__init__(redacted(message))


class RasterError(RsgeoError):
    """An input raster can't be read or used."""


class DataError(RsgeoError):
    """Labels, a vector layer or a data folder can't be read or used."""


class ModelError(RsgeoError):
    """A model can't be found, read or run."""


class DeviceError(RsgeoError):
    """The device or the library that was asked for is not there."""


class OutputError(RsgeoError):
    """An output can't be written."""
