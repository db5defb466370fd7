"""Builds HTML from template strings. All that is put in one is escaped, unless it is `Markup`."""

from collections.abc import Iterable
from html import escape
from string.templatelib import Interpolation, Template

from chrysaor.text import printable


class Markup(str):
    __slots__ = ()


def html(template: Template) -> Markup:
    return Markup("".join(part if isinstance(part, str) else _fill(part) for part in template))


def joined(parts: Iterable[Markup]) -> Markup:
    return Markup("".join(parts))


def _fill(hole: Interpolation[object]) -> str:
    if isinstance(hole.value, Markup):
        return hole.value
    return escape(printable(format(hole.value, hole.format_spec)))
