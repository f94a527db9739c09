"""`python -m rsgeo`, and the installed command."""

import gc
import io
import sys


def run() -> None:
    # Windows writes redirected output in a code page that lacks many letters of file names.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from rsgeo.cli.main import main
    except KeyboardInterrupt:  # from here on, click handles it
        raise SystemExit("Aborted!") from None
    try:
        main(prog_name="rsgeo")
    finally:
        gc.freeze()  # or Python searches every library's objects for garbage as it exits


if __name__ == "__main__":
    run()
