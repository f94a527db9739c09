"""The command line: one module per command, each importing its heavy libraries when run."""
