"""Sphinx settings. `make docs` builds the site into build/docs."""

project = "opweave"
extensions = ["myst_parser"]
html_theme = "furo"
html_title = project
html_show_copyright = False
myst_heading_anchors = 3
