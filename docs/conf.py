"""Sphinx's settings for `make docs`."""

import dataclasses
import inspect

import pentathlon
from pentathlon.options import Options

project, release = "Pentathlon", pentathlon.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_title = "furo", project
html_show_copyright = False
myst_heading_anchors = 3
default_role = "code"
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_inherit_docstrings = False


def describe_options(app, what, name, value, options, lines):
    """A class of options lists its fields with their help, and so does the trainer or problem that takes them."""
    kind = getattr(value, "Settings", getattr(value, "Config", value))
    if what == "class" and inspect.isclass(kind) and issubclass(kind, Options):
        defaults = vars(kind()) if kind is value else {one.name: one.default for one in dataclasses.fields(kind)}
        lines.append("")
        for field in dataclasses.fields(kind):
            lines.append(f":param {field.name}: {field.metadata['help']}. Default: ``{defaults[field.name]!r}``.")


def setup(app):
    app.connect("autodoc-process-docstring", describe_options, priority=600)
