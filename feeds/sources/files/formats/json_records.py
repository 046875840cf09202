"""JSON Lines, a JSON array, or one JSON object. Numbers are read as text, since a float would change them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.base.errors import Failure, Side
from feeds.base.settings import Json
from feeds.engine.rows import WHOLE, Fault, Mask, Positions, column_key, filled, is_true
from feeds.engine.values import NO_TEXT, matching
from feeds.sources.files.columnar import computed, query
from feeds.sources.files.formats.base import OpenFile
from feeds.sources.files.formats.json_split import records
from feeds.sources.files.formats.nesting import is_within, needs_unnesting, propose_unnesting, unnested
from feeds.sources.files.formats.text import garbled
from feeds.sources.limits import check_columns, check_nesting
from feeds.sources.survey import Question
from feeds.sources.typed import Raw

# DuckDB keeps whole numbers as written, and others to a float's 15 digits. Longer ones are put in quotes first.
LONG_NUMBER = r"-?\d[\d.]{16,}(?:[eE][+-]?\d+)?"
STRING = r'"(?:[^"\\]|\\.)*"'


class JsonRecords(OpenFile):
    def names(self) -> list[str]:
        return list(self._first_columns)

    def proposals(self) -> tuple[Json, list[Question]]:
        return propose_unnesting(self.file, [name for name, is_list in self._first_columns.items() if is_list])

    def rows(self, columns: Sequence[str], part: int) -> Iterator[Raw]:
        picker = _Picker(self, [name for name in columns if name != WHOLE])
        for texts, numbers, is_garbled in records(self.file):
            found, owners, is_object = picker.pick(_with_exact_numbers(texts), "", 1)
            if WHOLE in columns:
                found[WHOLE] = texts.take(owners)
            absent = pa.nulls(len(owners), pa.string())
            scalars = {name: _unquoted(found.get(column_key(name), absent)) for name in columns}
            values = {name: text for name, (text, _) in scalars.items()}
            faults = [
                (at, Fault("is not a JSON object", value=texts[owners[at]].as_py().strip()))
                for at in np.flatnonzero(~is_object[owners]).tolist()
            ]
            faults += garbled(values) if is_garbled else []
            yield Raw(values, numbers[owners], faults, {name: native for name, (_, native) in scalars.items()})
        if absent_columns := picker.absent():
            self.find(absent_columns, self.names())

    @cached_property
    def _first_columns(self) -> dict[str, bool]:
        """The columns of the first block's records, each with whether it is a list of objects."""
        texts = next((found.texts for found in records(self.file) if len(found.texts)), pa.array([], pa.string()))
        columns: dict[str, tuple[str, bool]] = {}
        for name, is_list in self._columns_in(texts, "", 1):
            columns.setdefault(column_key(name), (name, is_list))
            check_columns(self.file.name, len(columns))
        return dict(columns.values())

    def _columns_in(self, objects: pa.Array, prefix: str, depth: int) -> Iterator[tuple[str, bool]]:
        check_nesting(self.file.name, depth)
        keys = _keys(objects)
        check_columns(self.file.name, len(keys))
        for key, values in zip(keys, _fields(objects, keys)[1], strict=True):
            name = prefix + key
            if is_within(self.file.source.unnest or "", name):
                values = _items(values)[0]
            if (is_object := _starts_with(values, "{")).any():
                yield from self._columns_in(values.filter(is_object), f"{name}.", depth + 1)
            elif key.strip():
                yield name, bool(_starts_with(values, "[{").any())


class _Picker:
    """Takes the wanted columns out of records, as JSON texts, whatever the case of their keys."""

    def __init__(self, opened: OpenFile, columns: Sequence[str]) -> None:
        self._file = opened.file
        self._columns = columns
        self._unnest = opened.file.source.unnest or ""
        self._wanted = [*columns, self._unnest] if self._unnest else list(columns)
        # Under each prefix, for each wanted key, the ways in which the file spells it.
        self._spellings: dict[str, dict[str, list[str]]] = defaultdict(dict)
        self._prefixes_with_objects: set[str] = set()

    def pick(self, objects: pa.Array, prefix: str, depth: int) -> tuple[dict[str, pa.Array], Positions, Mask]:
        """The columns, the object that each of their rows comes from, and which of the texts are objects."""
        check_nesting(self._file.name, depth)
        is_object, fields = self._wanted_fields(objects, prefix)
        found: dict[str, pa.Array] = {}
        owners = np.arange(len(objects))
        # The list comes last, so that what was found before it can be repeated for its items.
        for name in sorted(fields, key=lambda name: is_within(self._unnest, name)):
            values, origins = fields[name], np.arange(len(objects))
            inside = [column for column in self._wanted if column_key(column).startswith(f"{name}.")]
            if is_within(self._unnest, name):
                values, origins = _items(values)
            elif inside and _starts_with(values, "[").any():
                raise needs_unnesting(self._file, inside[0], name)
            inner, inner_owners = self.pick(values, f"{name}.", depth + 1)[:2] if inside else ({}, None)
            if inner_owners is not None:
                values, origins = values.take(inner_owners), origins[inner_owners]
            if len(origins) > len(owners):
                found, owners = {column: earlier.take(origins) for column, earlier in found.items()}, origins
            found |= inner | {name: values}
        return found, owners, is_object

    def _wanted_fields(self, objects: pa.Array, prefix: str) -> tuple[Mask, dict[str, pa.Array]]:
        """Keys are listed only for the objects that lack one of those known, which saves a second parse."""
        spellings = self._spellings[prefix]
        is_object, fields = self._known_fields(objects, spellings)
        if is_object.any():
            self._prefixes_with_objects.add(prefix)
        inside = [column for column in self._wanted if column_key(column).startswith(prefix)]
        is_complete = all(any(is_within(column, name) for name in spellings) for column in inside)
        complete = reduce(np.logical_and, map(filled, fields.values()), np.full(len(objects), is_complete))
        new = [
            (name, key)
            for key in _keys(objects.filter(is_object & ~complete))
            if key not in spellings.get(name := prefix + column_key(key), [])
            and any(is_within(column, name) for column in inside)
        ]
        for name, key in new:
            spellings.setdefault(name, []).append(key)
        return self._known_fields(objects, spellings) if new else (is_object, fields)

    def _known_fields(self, objects: pa.Array, spellings: dict[str, list[str]]) -> tuple[Mask, dict[str, pa.Array]]:
        keys = [key for keys in spellings.values() for key in keys]
        is_object, values = _fields(objects, keys)
        by_key = dict(zip(keys, values, strict=True))
        fields = {name: pc.coalesce(*map(by_key.get, keys)) for name, keys in spellings.items()}
        for name, keys in spellings.items():
            if sum(filled(by_key[key]).sum() for key in keys) > filled(fields[name]).sum():
                raise Failure(Side.SOURCE, f"{self._file.name} has more than one column '{name}'.", "Rename one.")
        return is_object, fields

    def absent(self) -> list[str]:
        """The columns that no record had, though some had the object that should hold them."""
        seen = [name for spellings in self._spellings.values() for name in spellings]

        def is_absent(column: str) -> bool:
            outer = max((name for name in seen if is_within(column, name)), key=len, default="")
            return outer != column_key(column) and (outer and f"{outer}.") in self._prefixes_with_objects

        return list(filter(is_absent, self._wanted))


def _keys(objects: pa.Array) -> list[str]:
    if not len(objects):
        return []
    keys: list[str] = computed("try(json_keys(c0))", objects).flatten().unique().to_pylist()
    return keys


def _fields(objects: pa.Array, keys: Sequence[str]) -> tuple[Mask, list[pa.Array]]:
    """Which of the texts are objects, and the JSON text of each key's values."""
    is_object = _starts_with(pc.ascii_ltrim_whitespace(objects), "{")
    if not keys:
        return is_object & is_true(computed("json_valid(c0)", objects)), []
    paths = ['$."{}"'.format(key.replace("\\", "\\\\").replace('"', '\\"')) if key else "/" for key in keys]
    [lists] = query("select try(json_extract(c0, $paths::text[]))::text[] from rows", objects, paths=paths)
    return is_object & filled(lists), [pc.list_element(lists, place) for place in range(len(keys))]


def _items(values: pa.Array) -> tuple[pa.Array, Positions]:
    """Some programs write a list of one as the item alone."""
    return unnested(computed("if(c0 ^@ '[', json_extract(c0, '$[*]')::text[], [c0])", values))


def _starts_with(texts: pa.Array, start: str) -> Mask:
    return is_true(pc.starts_with(texts, start))


def _with_exact_numbers(texts: pa.Array) -> pa.Array:
    rare = pc.match_substring_regex(texts, rf"[:,\[]\s*{LONG_NUMBER}")
    if not pc.any(rare).as_py():
        return texts
    # JSON cannot hold a raw \x01. It marks both ends of each number, and an empty pair follows each string.
    marked = pc.replace_substring_regex(texts.filter(rare), f"({STRING})|({LONG_NUMBER})", "\\1\x01\\2\x01")
    return pc.replace_with_mask(
        texts, rare, pc.replace_substring(pc.replace_substring(marked, "\x01\x01", ""), "\x01", '"')
    )


def _unquoted(texts: pa.Array) -> tuple[pa.Array, Mask]:
    """JSON values as text, and which of them were not strings. Lists and objects stay JSON."""
    is_string = pc.starts_with(texts, '"')
    plain = pc.if_else(pc.equal(texts, "null"), NO_TEXT, texts)
    if not pc.any(is_string).as_py():
        return plain, np.ones(len(texts), bool)
    plain = pc.if_else(is_string, pc.binary_slice(texts.view(pa.binary()), 1, -1).view(pa.string()), plain)
    escaped = pc.and_(is_string, pc.match_substring_regex(texts, r"\\")).fill_null(False)
    if pc.any(escaped).as_py():
        plain = pc.replace_with_mask(plain, escaped, computed("c0 ->> '$'", texts.filter(escaped)))
    return plain, ~is_true(is_string) | filled(matching(plain, LONG_NUMBER))
