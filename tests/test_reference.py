"""The reference, and the words that the manual quotes, are those of the product."""

import ast
import re

from docs import make_reference
from docs.generators import scores
from docs.generators.markdown import COMMAND
from tests.support import ROOT


def test_the_reference_is_up_to_date():
    current, written = make_reference.pages(), make_reference.written_pages()
    stale = sorted(name for name in current | written if current.get(name) != written.get(name))
    assert not stale, f"docs/reference is out of date. Run `{COMMAND}`, and commit the result."
    assert not any(str(ROOT) in text for text in current.values())


def test_the_tables_of_scores_are_those_of_the_cards():
    page = make_reference.SCORES.read_text("utf-8")
    assert scores.with_tables(page) == page, f"docs/models.md is out of date. Run `{COMMAND}`."
    assert "| Las Vegas" in scores.with_tables("<!-- scores of roads-fast: APLS -->\n\n")


def test_a_page_whose_subject_is_gone_is_removed(tmp_path, monkeypatch):
    for name in ("models/old.md", "models/new.md"):
        monkeypatch.setattr(make_reference, "pages", lambda name=name: {name: "text"})
        make_reference.write(tmp_path)
    assert make_reference.written_pages(tmp_path) == {"models/new.md": "text"}


def test_the_qgis_guide_names_real_algorithms_and_fields():
    reference = (ROOT / "docs/reference/qgis.md").read_text("utf-8")
    names = re.findall(
        r"\*\*(.+?)\*\*", (ROOT / "docs/guides/qgis-from-nothing.md").read_text("utf-8")
    )
    unknown = [n for n in names if f"| {n} |" not in reference and f"## {n}\n" not in reference]
    assert names and not unknown


def test_troubleshooting_quotes_real_messages():
    strings = "\n".join(
        node.value
        for folder in ("rsgeo", "qgis_plugin")
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    page = (ROOT / "docs/troubleshooting.md").read_text("utf-8")
    symptoms = " ".join(re.findall(r"^\*\*(.+?)\*\*", page, re.MULTILINE))
    quotes = re.findall(r'"(.+?)"', symptoms)
    assert quotes and [quote for quote in quotes if quote not in strings] == []
