"""The manual's code runs, and its links lead somewhere."""

import re
import runpy
from contextlib import nullcontext

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from nbclient import NotebookClient
from PIL import Image

import pdprof
from tests.plain import ROOT

README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), flags=re.S | re.M)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)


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
        plt.close("all")  # as a notebook does after each cell
    assert "pdprof" in names


def test_links_lead_somewhere():
    links = [(page, to) for page in PAGES for to in re.findall(r"\]\(([^)#]+)", prose(page))]
    assert links
    assert [to for page, to in links if not (page.parent / to).exists()] == []


def test_links_lead_to_headings_that_exist():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", prose(page), flags=re.M)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    links = [
        (page.parent / to if to else page, anchor)
        for page in PAGES
        for to, anchor in re.findall(r"\]\(([^):#]*)#([^)]+)\)", prose(page))
    ]
    assert links
    assert [(page.name, anchor) for page, anchor in links if anchor not in anchors(page)] == []


@pytest.mark.parametrize("program", ["pytest", "sphinx-build"])
def test_ci_runs_the_readmes_command(program):
    (command,) = re.findall(rf"^python3 .*/{program} .*$", README.read_text(encoding="utf-8"), flags=re.M)
    assert command in (ROOT / ".ci" / "run").read_text()


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^   ([\w.]+)$", (DOCS / "reference.md").read_text(encoding="utf-8"), flags=re.M)

    def methods(owner):
        return {name for name in dir(owner.explain) if not name.startswith("_")}

    by_owner = {owner: methods(owner) for owner in (pd.DataFrame, pd.Series, xr.DataArray)}
    by_owner[xr.Dataset] = methods(xr.Dataset) - methods(pd.DataFrame) | {"plot"}
    expected = [f"{owner.__name__}.explain.{name}" for owner, names in by_owner.items() for name in names]
    assert sorted(listed) == sorted([*pdprof.__all__, *expected])


def test_the_quickstart_is_the_readmes_code():
    script = (DOCS / "examples" / "quickstart.py").read_text(encoding="utf-8")
    assert script.partition("import pdprof\n")[2] == blocks(README)[0].split("import pdprof\n")[1]


def test_the_quickstart_prints_what_its_comments_say(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(DOCS / "examples" / "quickstart.py")
    printed = [f"{float(line.split()[-1]):.2f}" for line in capsys.readouterr().out.splitlines()]
    assert printed == re.findall(r"# (0\.\d\d)", blocks(README)[0])
    assert (tmp_path / "quickstart.png").stat().st_size > 10_000


def test_the_readmes_picture_is_what_its_code_draws(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks(README)[0], {})
    with Image.open("quickstart.png") as drawn, Image.open(DOCS / "quickstart.png") as shown:
        if drawn.info["Software"] != shown.info["Software"]:
            pytest.skip("the picture was drawn by another version of matplotlib")
        remedy = "run `python examples/quickstart.py` in docs/"
        assert drawn.size == shown.size, remedy
        assert np.allclose(np.asarray(drawn, float), np.asarray(shown, float), rtol=0, atol=16), remedy


def test_the_example_without_extras(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(DOCS / "examples" / "no_extras.py")
    assert "scale_loss" in capsys.readouterr().out
    assert (tmp_path / "report.html").stat().st_size > 10_000


@pytest.mark.slow
def test_the_tutorial_runs_and_shows_each_figure_once(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(DOCS / "tutorial.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    pictures = [sum("image/png" in output.get("data", {}) for output in cell.outputs) for cell in cells]
    assert pictures == [cell.source.count(".explain.plot") for cell in cells]
    assert not any("Warning" in output.get("text", "") for cell in cells for output in cell.outputs)
