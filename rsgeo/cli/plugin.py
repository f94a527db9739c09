"""`rsgeo plugin`."""

from pathlib import Path

import click

from rsgeo.cli import options
from rsgeo.cli.console import Console, with_console
from rsgeo.files import check_writable


@click.group()
def plugin() -> None:
    """Put rsgeo in QGIS's Processing toolbox."""


@plugin.command()
@click.option(
    "--profile", metavar="NAME|FOLDER", help="The QGIS user profile.  [default: QGIS's default one]"
)
@with_console
def install(console: Console, profile: str | None) -> None:
    """Install the QGIS plugin, set to run this rsgeo. An earlier one is replaced."""
    from rsgeo.qgis_setup import install_plugin, profile_folders

    folders = [str(install_plugin(folder)) for folder in profile_folders(profile)]
    advice = (
        'Restart QGIS and tick "rsgeo" under Plugins > Manage and Install Plugins > Installed, or '
        "run `qgis_process plugins enable rsgeo`."
    )
    console.result({"installed": folders}, [*(f"Installed in {each}" for each in folders), advice])


@plugin.command("zip")
@options.output("The zip to write.", ".zip")
@click.option("--repository", metavar="URL", help="Where the code is, to publish the plugin.")
@click.option("--email", help="Who maintains it, to publish the plugin.")
@options.overwrite
@with_console
def as_zip(
    console: Console, output: Path, repository: str | None, email: str | None, overwrite: bool
) -> None:
    """Build the plugin as a zip, for QGIS's "Install from ZIP" or its plugin repository."""
    from rsgeo.qgis_setup import write_plugin_zip

    check_writable(output, overwrite=overwrite)
    write_plugin_zip(output, repository, email)
    console.result({"output": str(output)}, console.facts({"output": str(output)}))
