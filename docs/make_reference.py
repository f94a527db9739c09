"""Rewrite docs/reference/ from the commands, the docstrings, the QGIS plugin and the model cards.

It also fills in the tables of scores in docs/models.md.

Usage, from the repository's root: python -m docs.make_reference
"""

from pathlib import Path

from docs.generators import algorithms, commands, functions, models, scores

FOLDER = Path(__file__).with_name("reference")
SCORES = Path(__file__).with_name("models.md")


def pages() -> dict[str, str]:
    return commands.pages() | functions.pages() | algorithms.pages() | models.pages()


def written_pages(folder: Path = FOLDER) -> dict[str, str]:
    return {
        path.relative_to(folder).as_posix(): path.read_text("utf-8")
        for path in folder.rglob("*.md")
    }


def write(folder: Path = FOLDER) -> None:
    current = pages()
    for name in written_pages(folder).keys() - current.keys():
        (folder / name).unlink()
    for name, text in current.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8", newline="\n")


if __name__ == "__main__":
    write()
    SCORES.write_text(scores.with_tables(SCORES.read_text("utf-8")), "utf-8", newline="\n")
