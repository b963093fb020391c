"""Writes formulas as MathML, which browsers draw without fetching a script."""

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml


def write_formula(translator, node):
    translator.body.append(tex2mathml(node.astext(), as_block=isinstance(node, nodes.math_block)))
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
    return {"parallel_read_safe": True}
