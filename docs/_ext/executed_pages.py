"""Runs each page's ``python`` blocks as a notebook's cells, and checks what they write into the site."""

import hashlib
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
from docutils import nodes
from jupyter_cache import get_cache
from markdown_it import MarkdownIt
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from sphinx import addnodes
from sphinx.util import logging

ROOT = Path(__file__).resolve().parents[2]
LOGGER = logging.getLogger(__name__)

#: A hidden first cell. Tracebacks and warnings would otherwise name files of the machine that builds the site.
PREAMBLE = """\
%xmode Minimal
%config InlineBackend.figure_formats = ["retina"]
import warnings
import xarray

warnings.formatwarning = lambda message, category, *where, **line: f"{category.__name__}: {message}\\n"
xarray.set_options(display_expand_attrs=False)
"""

#: What a drawing call returns besides its picture, such as ``<Axes: >``.
ARTIST = re.compile(r"\[?<(Axes|matplotlib\.|seaborn\.|xarray\.plot\.)|Text\(")


def read_markdown(text):
    """A notebook of the page: a code cell for each top-level ``python`` block, and the text between them."""
    lines, cells, position = text.splitlines(keepends=True), [], 0
    for token in MarkdownIt().parse(text):
        if token.type == "fence" and token.info == "python" and token.level == 0:
            start, end = token.map
            cells += [new_markdown_cell("".join(lines[position:start])), new_code_cell(token.content.rstrip())]
            position = end
    cells.append(new_markdown_cell("".join(lines[position:])))
    return _prepared(new_notebook(cells=cells))


def read_notebook(text):
    """The notebook in this JSON, ready to run."""
    return _prepared(nbformat.reads(text, as_version=4))


def _prepared(notebook):
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    if not code_cells:
        notebook.metadata["mystnb"] = {"execution_mode": "off"}
        return notebook
    for cell in code_cells:
        if "# warns" in cell.source:
            cell.metadata["mystnb"] = {"output_stderr": "show"}
        if "# raises" in cell.source:
            cell.metadata["tags"] = ["raises-exception"]
    notebook.cells.insert(0, new_code_cell(PREAMBLE, metadata={"tags": ["remove-cell"]}))
    notebook.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return notebook


def set_up_kernels(app, config):
    """Gives kernels this checkout's pdprof, and a cache of outputs that lasts until the package changes."""
    os.environ["PYTHONPATH"] = str(ROOT)
    os.environ["TQDM_DISABLE"] = "1"
    os.environ.pop("MPLBACKEND", None)

    sources = sorted(path for path in (ROOT / "pdprof").rglob("*") if path.suffix in {".py", ".html"})
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    cache = Path(app.outdir).parent / f"outputs-{digest}"
    for older in set(cache.parent.glob("outputs-" + "[0-9a-f]" * 12)) - {cache}:
        shutil.rmtree(older)
    get_cache(cache).list_cache_records()  # makes its database now, before parallel readers race to
    config.nb_execution_cache_path = str(cache)


def review_outputs(app, doctree):
    """Warns of local paths in a page's outputs, drops the names of artists, and describes each picture."""
    local_paths = [str(ROOT), sys.prefix + os.sep, tempfile.gettempdir() + os.sep]
    for output in list(doctree.findall(lambda node: _has_class(node, "cell_output"))):
        for path in local_paths:
            if path in "".join(text.astext() for text in output.findall(nodes.Text)):
                LOGGER.warning("an output shows the local path %s", path, location=output)
        for child in list(output.children):
            if ARTIST.match(child.astext().lstrip()):
                output.remove(child)
        for image in output.findall(nodes.image):
            image["alt"] = "The figure that the code above draws"


def _has_class(node, name):
    return isinstance(node, nodes.Element) and name in node["classes"]


def name_files_outside_the_site(app, doctree):
    """Turns a link to a Markdown file elsewhere in the checkout into its path, since it has no page here."""
    for link in list(doctree.findall(addnodes.pending_xref)):
        if link["refdomain"] == "doc" and Path(link["reftarget"]).is_absolute():
            path = f"{Path(link['reftarget']).resolve().relative_to(ROOT).as_posix()}.md"
            link.replace_self([*link[0].children, nodes.Text(" ("), nodes.literal(text=path), nodes.Text(")")])


def setup(app):
    app.connect("config-inited", set_up_kernels)
    app.connect("doctree-read", review_outputs)
    app.connect("doctree-read", name_files_outside_the_site)
    return {"parallel_read_safe": True}
