import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def real_data():
    folder = os.environ.get("RSGEO_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("RSGEO_TEST_DATA does not name the folder of real imagery")
    return Path(folder)
