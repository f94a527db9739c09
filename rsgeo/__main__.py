"""`python -m rsgeo`."""

from rsgeo.cli.main import main

main(prog_name="rsgeo")
