"""Documents a method of ``.explain`` from the docstring of the function that it calls."""

import inspect
import re

from sphinx.util.nodes import make_refnode


def drop_data_parameter(app, what, name, method, options, lines):
    """Removes the entry of the function's first parameter, which for a method is the object itself."""
    if ".explain." not in name or not hasattr(method, "__wrapped__"):
        return
    first = next(iter(inspect.signature(inspect.unwrap(method)).parameters))
    for start, line in enumerate(lines):
        if re.fullmatch(rf"{first}( :.*)?", line) and lines[start - 2] == "Parameters":
            del lines[start]
            while lines[start].startswith(" "):
                del lines[start]
            if not lines[start]:  # it was the only parameter
                del lines[start - 2 : start]
            return


def link_to_function(app, env, node, text):
    """A link to pdprof's function or class, for a bare name in a method's See Also."""
    name = f"pdprof.{node['reftarget']}"
    entry = env.domains["py"].objects.get(name)
    if node["refdomain"] != "py" or entry is None:
        return None
    return make_refnode(app.builder, node["refdoc"], entry.docname, entry.node_id, text, name)


def setup(app):
    app.connect("autodoc-process-docstring", drop_data_parameter, priority=400)  # before numpydoc reads it
    app.connect("missing-reference", link_to_function)
    return {"parallel_read_safe": True}
