import pytest


@pytest.fixture(autouse=True)
def few_calibration_windows(monkeypatch):
    """Measuring int8 ranges on the usual number is most of a tiny run's time."""
    pytest.importorskip("torch")
    monkeypatch.setattr("rsgeo.training.batches._TYPICAL_WINDOWS", 6)
