"""The definition file: YAML in, YAML out."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import yaml

from feeds.base.errors import Invalid, Place, Refused, at
from feeds.base.settings import Json
from feeds.definition.schema_text import parse_schema, refuse_other_json
from feeds.definition.settings import Definition

MAX_FILE_SIZE = 5_000_000
MAX_VALUES = 500_000  # an alias can repeat a part of the file any number of times
MAX_CHARACTERS = 20_000_000
MAX_DEPTH = 80
VARIABLE = re.compile(r"\$(\$?)\{(\w+)\}")
OWN_VARIABLES = re.compile(r"FEEDPORT_.*|DATABASE_URL|REDIS_URL")
WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


class DefinitionFile:
    def __init__(self, path: Path, environment: Mapping[str, str]) -> None:
        self._path = path
        self._environment = environment
        self._lines: dict[Place, int] = {}
        self._values = self._characters = 0

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """Say which line of the file each of the block's problems is on."""
        try:
            yield
        except Invalid as error:
            raise Refused("\n".join(self._describe(*problem) for problem in error.problems)) from error

    def _describe(self, place: Place, text: str) -> str:
        line = next((self._lines[place[:end]] for end in range(len(place), 0, -1) if place[:end] in self._lines), 1)
        where = ".".join(str(step) for step in place if step != "[key]")
        return f"{self._path}, line {line}: {where}{': ' if where else ''}{text}"

    def read(self) -> Definition:
        with self.naming_lines():
            root = _compose(self._path)
            return Definition.parse(self._value(root, ()) if root else {})

    def _value(self, node: yaml.Node, place: Place) -> object:
        self._lines.setdefault(place, node.start_mark.line + 1)
        self._count(place, len(node.value))
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*place, position)) for position, item in enumerate(node.value)]
        if len(place) == 7 and place[4] == "documents" and place[6] == "schema" and node.value:
            with at(*place):
                schema = self._schema(node.value)
            self._count(place, len(json.dumps(schema)))
            return schema
        if "documents" not in place and VARIABLE.search(node.value):
            return VARIABLE.sub(lambda match: self._variable(match, place), node.value) or None
        return node.value if getattr(node, "style", None) else _plain(node.value)

    def _count(self, place: Place, characters: int, merges: int = 0) -> None:
        self._values += 1
        self._characters += characters
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS or len(place) + merges > MAX_DEPTH:
            raise Invalid((place[:1], "The file is too large or too deeply nested. Check its aliases."))

    def _schema(self, name: str) -> Json:
        """What is read here is stored and shown, so it must not be just any JSON file of the host's."""
        folder = self._path.parent.resolve()
        if not name.isprintable() or not (path := Path(os.path.realpath(folder / name))).is_relative_to(folder):
            raise Refused("A schema's file must be in the definition's folder, or below it.", "Copy it there.")
        refuse_other_json(schema := read_schema(path), name)
        return schema

    def _mapping(self, node: yaml.MappingNode, place: Place, merges: int = 0) -> Json:
        merged: Json = {}
        own: Json = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise Invalid((place, "A value that starts with '{' must be in quotes."))
            self._count(place, len(key.value), merges)
            self._lines[(*place, key.value)] = key.start_mark.line + 1
            if key.value in own:
                raise Invalid(((*place, key.value), "This appears twice. Remove one."))
            if key.value == "<<" and isinstance(value, yaml.MappingNode):
                merged |= self._mapping(value, place, merges + 1)
            else:
                own[key.value] = self._value(value, (*place, key.value))
        return merged | own

    def _variable(self, match: re.Match[str], place: Place) -> str:
        escaped, name = match.groups()
        if escaped:
            return match[0][1:]
        if OWN_VARIABLES.fullmatch(name):
            raise Invalid((place, f"{name} is one of Feedport's own settings. Use a variable of another name."))
        if name not in self._environment:
            raise Invalid((place, f"The environment variable {name} is not set. Set it, or write the value here."))
        return self._environment[name]


def _plain(text: str) -> object:
    """YAML's own rules would make 007 a seven, 17:30 a number and Norway's `no` false. Ours lose nothing."""
    if text.lower() in WORDS:
        return WORDS[text.lower()]
    if re.fullmatch(r"-?\d{1,18}(\.\d+)?(e-?\d+)?", text):
        number = int(text) if text.lstrip("-").isdigit() else float(text)
        return number if str(number) == text else text
    return text


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:  # a pipe or a device tells no size
            if len(content := file.read(MAX_FILE_SIZE + 1)) > MAX_FILE_SIZE:
                raise Refused(f"{path} is over {MAX_FILE_SIZE // 10**6} MB.")
        return content
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}.", "Check the path.") from None


def _compose(path: Path) -> yaml.Node | None:
    content = _read(path)
    try:
        root: yaml.Node | None = yaml.compose(content, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = "Indent with spaces, and put quotes around a value that holds ': ' or starts with a sign."
        if re.search(rb"(?m)(^ *|:)\xc2\xa0", content):
            fix = "The file has no-break spaces, as text copied from a web page does. Type plain spaces there."
        raise Refused(f"{path}, line {line}: This is not YAML: {error.problem}.", fix) from None
    except (yaml.YAMLError, RecursionError):
        raise Refused(f"{path} is not YAML text.", "Save it as UTF-8.") from None
    return root


def read_schema(path: Path) -> Json:
    return parse_schema(_read(path), str(path))


def secret_variable(*names: str) -> str:
    return "${" + re.sub(r"\W", "_", "_".join(names)).upper() + "}"


def escape_variables(declared: Json) -> Json:
    """So that `${...}` in a stored setting is read back as that text."""
    return {key: value if key == "documents" else _escape(value) for key, value in declared.items()}


def _escape(value: object) -> object:
    if isinstance(value, dict):
        return escape_variables(value)
    return re.sub(r"\$\{\w+\}", r"$\g<0>", value) if isinstance(value, str) else value


class _Dumper(yaml.SafeDumper):
    def represent_data(self, data: object) -> yaml.Node:
        if isinstance(data, float):
            return self.represent_scalar(self.resolve(yaml.ScalarNode, str(data), (True, False)), str(data))
        # Other readers of YAML would take 08:00 for a number.
        if isinstance(data, str) and (_plain(data) != data or re.fullmatch(r"[\d:]+", data)):
            return self.represent_scalar("tag:yaml.org,2002:str", data, style='"')
        return super().represent_data(data)


def to_yaml(definition: Json) -> str:
    return yaml.dump(definition, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
