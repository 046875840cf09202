"""A record as the preview shows it. Numbers keep the very digits that will be sent."""

import json
from collections.abc import Iterator

from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from feeds.engine.mapping import field_path

SHOWN_ITEMS = 25
SHOWN_LENGTH = 2000


class Number(str):
    pass


def parse(line: str) -> object:
    """The text itself, if it was too long to be kept whole."""
    try:
        return json.loads(line, parse_float=Number, parse_int=Number)
    except ValueError:
        return Number(line)


def first_values(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Each field's path, with its value. A list gives those of its first item."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from first_values(inner, field_path(path, name))
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield from first_values(value[0], f"{path}[]")
    else:
        yield path, _plain(value)[:120]


def readable(value: object) -> SafeString:
    """Without JSON's punctuation."""
    if isinstance(value, dict):
        pairs = ((name, readable(inner)) for name, inner in value.items())
        return format_html("<dl>{}</dl>", format_html_join("", "<div><dt>{}</dt> <dd>{}</dd></div> ", pairs))
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        items = [readable(item) for item in value[:SHOWN_ITEMS]] + _the_rest(value)
        return format_html("<ul>{}</ul>", format_html_join("", "<li>{}</li>", zip(items, strict=True)))
    return escape(_plain(value))


def as_sent(value: object, indent: str = "") -> SafeString:
    deeper = indent + "  "
    if isinstance(value, dict):
        lines = [
            format_html('<span class="key">{}</span>: {}', _text(name), as_sent(inner, deeper))
            for name, inner in value.items()
        ]
    elif isinstance(value, list):
        lines = [as_sent(item, deeper) for item in value[:SHOWN_ITEMS]]
        lines += _the_rest(value)
    else:
        return format_html('<span class="{}">{}</span>', "text" if type(value) is str else "figure", _text(value))
    start, end = "{}" if isinstance(value, dict) else "[]"
    body = ",\n".join(deeper + line for line in lines)
    return mark_safe(f"{start}\n{body}\n{indent}{end}" if lines else start + end)


def _the_rest(items: list[object]) -> list[SafeString]:
    return [escape(f"… and {len(items) - SHOWN_ITEMS:,} more")] if len(items) > SHOWN_ITEMS else []


def _plain(value: object) -> str:
    if isinstance(value, list):
        return ", ".join([*map(_plain, value[:SHOWN_ITEMS]), *_the_rest(value)])
    if isinstance(value, bool):
        return "yes" if value else "no"
    return _shortened(str(value)) if value else "(empty)"


def _text(value: object) -> str:
    return _shortened(value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False))


def _shortened(text: str) -> str:
    return text if len(text) <= SHOWN_LENGTH else f"{text[:SHOWN_LENGTH]}…"
