"""`python -m rsgeo`, and the installed command."""


def run() -> None:
    try:
        from rsgeo.cli.main import main
    except KeyboardInterrupt:  # from here on, click handles it
        raise SystemExit("Aborted!") from None
    main(prog_name="rsgeo")


if __name__ == "__main__":
    run()
