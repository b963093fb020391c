"""The manual's code runs, and its links lead somewhere."""

import re
import runpy
from contextlib import nullcontext

import nbformat
import pytest
from nbclient import NotebookClient

import pdprof
from tests.plain import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), flags=re.S | re.M)


def announced_outcome(block):
    if "# raises" in block:
        return pytest.raises((KeyError, TypeError, ValueError))
    return pytest.warns(pdprof.PdprofWarning) if "# warns" in block else nullcontext()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.relative_to(ROOT).as_posix()
)
@pytest.mark.slow
def test_a_pages_code_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in blocks(page):
        with announced_outcome(block):
            exec(compile(block, page.name, "exec"), names)
    assert "pdprof" in names


def test_links_lead_somewhere():
    links = [(page, to) for page in PAGES for to in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8"))]
    assert links
    assert [to for page, to in links if not (page.parent / to).exists()] == []


def test_links_lead_to_headings_that_exist():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), flags=re.M)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    links = [
        (page.parent / to if to else page, anchor)
        for page in PAGES
        for to, anchor in re.findall(r"\]\(([^):#]*)#([^)]+)\)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [(page.name, anchor) for page, anchor in links if anchor not in anchors(page)] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest.*$", PAGES[0].read_text(encoding="utf-8"), flags=re.M)
    assert command in (ROOT / ".ci" / "run").read_text()


@pytest.mark.parametrize(("script", "saved"), [("quickstart.py", "quickstart.png"), ("no_extras.py", "report.html")])
def test_examples(script, saved, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(ROOT / "docs" / "examples" / script)
    assert "scale_loss" in capsys.readouterr().out
    assert (tmp_path / saved).stat().st_size > 10_000


@pytest.mark.slow
def test_the_tutorial_runs_and_shows_each_figure_once(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(ROOT / "docs" / "tutorial.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    pictures = [sum("image/png" in output.get("data", {}) for output in cell.outputs) for cell in cells]
    assert pictures == [cell.source.count(".explain.plot") for cell in cells]
    assert not any("Warning" in output.get("text", "") for cell in cells for output in cell.outputs)
