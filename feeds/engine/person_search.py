"""Tells which lines of files that were made earlier are about a person."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from feeds.base.settings import Json
from feeds.engine.mapping import field_path
from feeds.engine.people import Identities, is_id_field, normal_form
from feeds.engine.plan import Plan
from feeds.engine.rows import column_key

HASHES = ("md5", "sha1", "sha256")  # those that an expression can use


class PersonSearch:
    def __init__(self, plan: Plan, identifiers: Sequence[str]) -> None:
        identities = Identities(plan.mapping, plan.request.columns)
        self._mapping, self._fields = plan.mapping, identities.fields
        normal = normal_form(pa.array(identifiers)).to_pylist()
        self._addresses = _with_hashes(one for one in (*normal, *identifiers) if "@" in one)
        self._ids = _with_hashes(one for one in normal if "@" not in one)
        self._clues = {
            json.dumps(form, ensure_ascii=escaped)[1:-1].lower()
            for form in self._addresses | self._ids
            for escaped in (True, False)
        }
        # Such as `c-17850`, made by an expression.
        self._inside = re.compile("|".join(rf"(?<![^\W_]){re.escape(one)}(?![^\W_])" for one in self._ids) or "(?!)")
        # The mapping knows whose a record is, but does not write it down.
        self.is_blind = bool(plan.mapping.fields and identities.terms and not identities.fields)

    def count(self, lines: Iterable[bytes]) -> int:
        return sum(self._is_theirs(line.decode()) for line in lines)

    def is_in_reject(self, reject: Json) -> bool:
        quoted = [reject["key"], *(problem["value"] for problem in reject["problems"])]
        try:
            is_theirs = self._is_theirs(reject["record"])
        except ValueError:  # it may have been rejected for not being JSON
            is_theirs = self.is_quoted_in(reject["record"])
        return is_theirs or any(self.is_quoted_in(text or "") for text in quoted)

    def is_quoted_in(self, text: str) -> bool:
        """For messages and samples, where it costs little to be wrong."""
        return any(address.lower() in text.lower() for address in self._addresses) or bool(self._inside.search(text))

    def _is_theirs(self, line: str) -> bool:
        lowered = line.lower()
        if not any(clue in lowered for clue in self._clues):
            return False
        return any(self._names_them(*leaf) for leaf in _leaves(json.loads(line, parse_int=str, parse_float=str), ""))

    def _names_them(self, path: str, value: str) -> bool:
        if value.strip().lower() in self._addresses:
            return True
        if not self._holds_ids(path):
            return False
        if self._fields.get(path):
            return bool(self._inside.search(value))
        return re.sub(r"^(\d+)\.0+$", r"\1", value.strip()) in self._ids

    def _holds_ids(self, path: str) -> bool:
        if self._mapping.fields:
            return path in self._fields
        # Without a mapping, each field has its column's name.
        return column_key(path) in map(column_key, self._mapping.person) if self._mapping.person else is_id_field(path)


def _with_hashes(identifiers: Iterable[str]) -> set[str]:
    return {
        form for one in identifiers for form in (one, *(hashlib.new(name, one.encode()).hexdigest() for name in HASHES))
    }


def _leaves(value: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(inner, field_path(path, name))
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, path)
    elif isinstance(value, str):
        yield path, value
