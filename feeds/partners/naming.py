"""Naming schemes, such as `eram/{type}/{date:%Y%m%d}/part_{part:02d}.json.gz`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from itertools import takewhile
from string import Formatter
from time import strptime

from feeds.base.errors import Refused, suggest
from feeds.base.patterns import whole_match
from feeds.base.settings import Json, check_relative_path

MAX_NAME_LENGTH = 900  # S3 and GCS take 1,024 bytes, with the prefix
TIME_FORMAT = re.compile(r"(%[YymdHMSj]|[\w./=-])*", re.ASCII)
NUMBER_FORMAT = re.compile(r"(0\d)?d?")


@dataclass(frozen=True)
class Names:
    """The names that a scheme gives one document of one delivery."""

    scheme: str
    values: Json

    def of_part(self, part: int) -> str:
        return "".join(text if spec is None else format(part, spec) for text, spec in self._pieces)

    @property
    def has_parts(self) -> bool:
        return any(spec is not None for _, spec in self._pieces)

    @property
    def is_gzipped(self) -> bool:
        return self.scheme.endswith(".gz")

    @property
    def prefix(self) -> str:
        """What all the names start with."""
        ends = [position for position, (_, spec) in enumerate(self._pieces) if spec is not None]
        return "".join(text for text, _ in self._pieces[: ends[0] if ends else None])

    def __contains__(self, name: str) -> bool:
        pattern = "".join(re.escape(text) if spec is None else r"(\d{1,9})" for text, spec in self._pieces)
        parts = whole_match(pattern, name)
        return parts is not None and name == self.of_part(int(parts[0]) if parts else 0)

    @cached_property
    def _pieces(self) -> list[tuple[str, str | None]]:
        """Finished text, and the format of each place where the part's number goes."""
        return [(text, spec if name == "part" else None) for name, spec, text in self._fill()]

    def _fill(self) -> Iterator[tuple[str | None, str, str]]:
        for literal, name, spec in _parse(self.scheme):
            yield None, "", literal
            if name is not None:
                yield name, spec, _format(name, spec, self.values)

    @property
    def fields(self) -> set[str]:
        return {name for _, name, _ in _parse(self.scheme) if name}

    @property
    def before_suffix(self) -> str:
        """What the names of all versions start with."""
        return "".join(
            text for _, _, text in takewhile(lambda piece: piece[0] not in ("part", "version"), self._fill())
        )

    def suffix_of(self, name: str) -> str | None:
        """Which version of these files a name belongs to, whatever its extension."""
        *pieces, (last, _, ending) = self._fill()
        patterns = {"part": r"\d+", "version": "([A-Za-z0-9]{1,40})"}
        body = "".join(patterns.get(field or "", re.escape(text)) for field, _, text in pieces)
        end = patterns.get(last or "") or re.escape(ending.partition(".")[0])
        versions = whole_match(rf"{body}{end}(?:\..*)?", name)
        return versions[0] if versions and "version" in self.fields else None

    def could_give(self, path: str) -> bool:
        """Whether some delivery has a file of this name. Folders count only if the path has the outermost."""
        pattern, formats = "", []
        for name, spec, text in self._fill():
            if isinstance(value := self.values.get(name or ""), date):
                formats.append(_time_format(value, spec))
                pattern += "(" + re.sub(r"\d", r"\\d", re.escape(text)) + ")"
            else:
                changing = {"part": rf"\d{{{len(text)},}}", "version": "[a-z]+", "feed": r"[\w-]+"}
                pattern += changing.get(name or "", re.escape(text))
        folders = self.of_part(0).split("/")[:-1]
        if folders and folders[0] not in path.split("/"):
            path = "/".join([*folders, path.rpartition("/")[2]])
        times = whole_match(f"(?:.*/)?{pattern}", path)
        return times is not None and all(map(_is_time, times, formats))

    def outline(self) -> str:
        """The names of all deliveries at once: '*' stands for each stretch that changes between them."""
        changing = {"part", "version"} | {name for name, value in self.values.items() if isinstance(value, date)}
        return "".join(
            re.sub(r"\d+|^[a-z]+$", "*", text) if name in changing else text for name, _, text in self._fill()
        )

    def check(self) -> None:
        example = self.of_part(0)
        try:
            check_relative_path(example)
        except ValueError as error:
            raise Refused(str(error)) from None
        if {"", "."} & set(example.split("/")) or "*" in example or len(example.encode()) > MAX_NAME_LENGTH:
            raise Refused(f"'{example[:200]}' cannot be a file's name.", "Check for '//', '*' and a closing '/'.")


def _parse(scheme: str) -> list[tuple[str, str | None, str]]:
    try:
        pieces = list(Formatter().parse(scheme))
    except ValueError:
        raise Refused("The naming scheme has an unmatched brace.", "Write fields like {date:%Y%m%d}.") from None
    return [(literal, f"{name}!{how}" if how else name, spec or "") for literal, name, spec, how in pieces]


def _format(name: str, spec: str, values: Json) -> str:
    """Fields are looked up by their whole name, never by `str.format`, which would reach attributes."""
    known = {**values, "part": 0}
    if name not in known:
        raise Refused(f"{{{name}}} is not a field of naming schemes.", suggest(name, known))
    value = known[name]
    if isinstance(value, date) and TIME_FORMAT.fullmatch(spec):
        return value.strftime(_time_format(value, spec))
    if (isinstance(value, int) and NUMBER_FORMAT.fullmatch(spec)) or not spec:
        return format(value, spec)
    raise Refused(f"'{spec}' is not a format for {{{name}}}.", "Write {date:%Y%m%d} or {part:02d}.")


def _time_format(value: date, spec: str) -> str:
    return spec or ("%Y%m%d%H%M%S" if isinstance(value, datetime) else "%Y-%m-%d")


def _is_time(text: str, spec: str) -> bool:
    try:
        return bool(strptime(text, spec))
    except (ValueError, re.error):  # the second, for a format that has one code twice
        return False


def overlap(first: str, second: str) -> bool:
    """Whether two outlines could give the same name."""
    return first == second or _covers(first, second) or _covers(second, first)


def _covers(outline: str, other: str) -> bool:
    if not other.startswith(outline.partition("*")[0]):
        return False
    pattern = "[0-9*]+".join(map(re.escape, re.split(r"\*+", outline)))
    return whole_match(pattern, other) is not None
