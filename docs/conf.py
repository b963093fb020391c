"""Sphinx's settings for the manual. contributing.md has the command, and the rules for a page."""

import sys
from pathlib import Path

DOCS = Path(__file__).parent
sys.path[:0] = [str(DOCS.parent), str(DOCS / "_ext")]  # the site describes this checkout, whatever is installed

import pdprof

project = "pdprof"
release = version = pdprof.__version__

extensions = [
    "myst_nb",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_copybutton",
    "executed_pages",
]
templates_path = ["_templates"]
exclude_patterns = ["_templates", "**/.ipynb_checkpoints"]

# Pages
myst_heading_anchors = 4
nb_custom_formats = {".md": "executed_pages.read_markdown", ".ipynb": "executed_pages.read_notebook"}
nb_execution_mode = "cache"
nb_execution_in_temp = True
nb_execution_show_tb = True
nb_execution_timeout = 300
nb_merge_streams = True
nb_output_stderr = "warn"

# Reference
autodoc_typehints = "none"  # the docstrings give types in words, and annotations would name private modules
# Where file names ignore case, these would overwrite the pages of `folds` and `report`.
autosummary_filename_map = {"pdprof.Folds": "pdprof.Folds-class", "pdprof.Report": "pdprof.Report-class"}
default_role = "literal"
numpydoc_class_members_toctree = False
numpydoc_show_class_members = False
smartquotes = False  # the quotes around an option's values are Python's
toc_object_entries = False

# HTML
html_theme = "pydata_sphinx_theme"
html_title = f"pdprof {release}"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
html_sidebars = {page: [] for page in ["index", "tutorial", "gallery", "changelog"]}
html_theme_options = {
    "header_links_before_dropdown": 7,
    "navbar_align": "left",
    "secondary_sidebar_items": ["page-toc"],
}
copybutton_prompt_text = r">>> |\.\.\. "
copybutton_prompt_is_regexp = True
copybutton_selector = "div:not(.output) > div.highlight pre"
