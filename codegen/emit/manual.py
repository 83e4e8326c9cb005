"""What opweave's manual and a pack's share: Sphinx's settings, and the filters for Markdown."""

import re
from pathlib import Path

from .model import Op

__all__ = ["markdown", "page_of"]

_STYLE = Path(__file__).parents[2] / "templates" / "docs" / "site.css"
# With these off, HTML and MyST's extensions in a `doc` are text, as in help().
_NOT_MARKUP = [
    "html_block",
    "html_inline",
    "myst_role",
    "myst_target",
    "myst_line_comment",
    "myst_block_break",
]
_PART = re.compile(
    r"""
      ^[ ]*(?P<fence>```+|~~~+).*\n(?s:.*?)^[ ]*(?P=fence)
    | (?P<example>^>>>[ ].*(?:\n.+)*)
    | \n(?:\n[ ]{4}.*)+  # Indented code.
    | (?<!`)(?P<ticks>`+)(?!`)(?:.|\n(?!\n))+?(?<!`)(?P=ticks)(?!`)  # Code in a line.
    | (?P<literal>\\ | &(?=\#?\w+;) | <(?!\w+://)(?=\S) | (?<=[/\\])\* | \*(?=/))
    """,
    re.MULTILINE | re.VERBOSE,
)
# Others can read files and emit raw HTML.
_UNSAFE_DIRECTIVE = re.compile(r"(```|~~~)\s*(?=\{(?!(?:math|note|tip|warning|seealso)\}))")


def sphinx_settings(package: str) -> dict[str, object]:
    return {
        "project": package,
        "extensions": ["myst_parser"],
        "myst_disable_syntax": _NOT_MARKUP,
        "myst_heading_anchors": 3,
        "smartquotes": False,
        "html_title": package,
        "html_theme": "furo",
        "html_static_path": [str(_STYLE)],
        "html_css_files": [_STYLE.name],
        "html_copy_source": False,
        "html_show_copyright": False,
        "html_show_sphinx": False,
        "html_use_index": False,
    }


def page_of(op: Op) -> str:
    """The name of its page, which must not be that of one that Sphinx writes."""
    return f"{op.name}-op" if op.name in ("search", "genindex") else op.name


def markdown(doc: str) -> str:
    """A `doc` with bare examples fenced, and backslashes, HTML and C's comment marks escaped."""
    return _PART.sub(_as_markdown, _UNSAFE_DIRECTIVE.sub(r"\1text ", doc))


def _as_markdown(part: re.Match[str]) -> str:
    if part["example"]:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", part[0]))])
        return f"{fence}pycon\n{part[0]}\n{fence}"
    return f"\\{part[0]}" if part["literal"] else part[0]
