"""Renders a template. Every value is escaped, so a user's text stays text."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from raysearch.atomic import write_text


def write_page(path: Path, template: str, **values: Any) -> Path:
    environment = Environment(
        loader=PackageLoader("raysearch.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    write_text(path, environment.get_template(template).render(values))
    return path


def number(value: Any) -> str:
    if value is None:
        return "none"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
