"""From the plugin's zip to a first result, with no shell."""

import importlib.util
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from rsgeo import extras
from rsgeo.errors import DeviceError
from rsgeo.messages import LABELS_VARIABLE
from tests.support import ROOT, TOWN, rsgeo

ROADS = {"INPUT": TOWN, "MODEL": "fast", "OUTPUT": "TEMPORARY_OUTPUT"}
RUN_ROADS = ["run", "rsgeo:roads", "--", *(f"{name}={value}" for name, value in ROADS.items())]


@pytest.fixture
def bare_qgis(start_qgis):
    qgis = start_qgis()
    rsgeo("plugin", "zip", "-o", "plugin.zip")
    zipfile.ZipFile("plugin.zip").extractall(qgis.profile / "python/plugins")
    qgis.process("plugins", "enable", "rsgeo")
    return qgis


@pytest.fixture
def pythons():
    spec = importlib.util.spec_from_file_location("pythons", ROOT / "qgis_plugin/pythons.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def relay_wheel(folder):
    """It only hands over to this rsgeo, so that pip needs no network."""
    call = f"os.execv({sys.executable!r}, [{sys.executable!r}, '-m', 'rsgeo', *sys.argv[1:]])"
    with zipfile.ZipFile(wheel := folder / "rsgeo-9-py3-none-any.whl", "w") as archive:
        archive.writestr("relay.py", f"import os, sys\ndef main(): {call}")
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: rsgeo\nVersion: 9",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
            "entry_points.txt": "[console_scripts]\nrsgeo = relay:main",
            "RECORD": "",
        }.items():
            archive.writestr(f"rsgeo-9.dist-info/{name}", text)
    return wheel


def put_python_in_home():
    (folder := Path(".local/bin")).mkdir(parents=True)
    (folder / "python3.14").symlink_to(Path(sys.executable).resolve())


def test_without_a_wheel_it_says_what_to_do_looks_on_path_and_checks_python(bare_qgis):
    qgis, wheel = bare_qgis, relay_wheel(Path.cwd())
    assert "Install rsgeo" in qgis.process(*RUN_ROADS).stderr
    on_path = f"{qgis.environment['PATH']}:{Path(sys.executable).parent}"
    assert qgis.process(*RUN_ROADS, PATH=on_path).returncode == 0
    wrong = qgis.process("run", "rsgeo:install", "--", f"PACKAGE={wheel}", "PYTHON=/bin/false")
    assert "needs the 64-bit Python 3.14" in wrong.stderr


def test_the_first_run_offers_to_set_rsgeo_up_and_then_carries_on(bare_qgis):
    relay_wheel(bare_qgis.profile / "python/plugins/rsgeo")
    put_python_in_home()
    bare_qgis.environment["HOME"] = str(Path.cwd())
    declined, accepted, again = bare_qgis.script(
        "offered", parameters=ROADS, answers=["No", "Yes", "No"]
    )
    assert declined == {"asked": True, "features": None, "environment": False}
    assert accepted["asked"] and accepted["features"] > 10 and accepted["environment"]
    assert again == accepted | {"asked": False}
    assert Path(bare_qgis.run("rsgeo:install")["COMMAND"]).is_relative_to(bare_qgis.profile)


@pytest.mark.slow
def test_the_install_algorithm_takes_a_wheel_and_a_python(bare_qgis):
    given = {"PACKAGE": relay_wheel(Path.cwd()), "PYTHON": Path(sys.executable).resolve()}
    assert Path(bare_qgis.run("rsgeo:install", **given)["COMMAND"]).exists()
    assert bare_qgis.process(*RUN_ROADS).returncode == 0


@pytest.mark.slow
def test_the_zips_own_wheel_installs_and_runs_outside_the_checkout():
    rsgeo("plugin", "zip", "--with-wheel", "-o", "plugin.zip")
    zipfile.ZipFile("plugin.zip").extractall()
    (wheel,) = Path("rsgeo").glob("*.whl")
    assert not any("direct_url" in name for name in zipfile.ZipFile(wheel).namelist())
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", "site", wheel], check=True, capture_output=True)
    found = f"rsgeo.extract_roads({str(TOWN)!r}, model='fast')"
    script = f"import rsgeo; print(rsgeo.__file__, len({found}))"
    said = subprocess.check_output([sys.executable, "-c", script], cwd="site", text=True)
    file, roads = said.rsplit(maxsplit=1)
    assert Path(file).is_relative_to(Path.cwd()) and int(roads) > 10


def test_a_python_is_found_off_path_and_is_the_one_that_rsgeo_needs(pythons, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(Path, "home", Path.cwd)
    windows = Path.cwd() / "AppData/Local/Programs/Python/Python314/python.exe"
    windows.parent.mkdir(parents=True)
    windows.touch()
    assert str(windows) in pythons.candidates()
    assert (ROOT / ".python-version").read_text().strip() == pythons.VERSION
    assert subprocess.run([sys.executable, "-c", pythons.PROBE]).returncode == 0


def test_in_qgis_a_missing_library_is_no_reason_for_a_shell(monkeypatch):
    monkeypatch.setenv(LABELS_VARIABLE, "{}")
    with pytest.raises(DeviceError, match='"Install rsgeo" with "Fine-tuning" ticked') as raised:
        extras.require_torch("Training", ("not_installed",))
    assert "pip" not in str(raised.value)
