"""Looks at a source's whole columns, and proposes how to set it up."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from feeds.base.settings import Json
from feeds.engine.rows import column_key, filled
from feeds.engine.values import as_text, matching, natural_type
from feeds.sources.base import Session, Source
from feeds.sources.judge import MEANINGS, Ambiguous, Judge
from feeds.sources.typed import Raw, is_text, without_markers

FIRST_ROWS = 20
MAX_ROWS = 5_000_000
SURE_MARKERS = [
    "NULL",
    "null",
    r"\N",
    "N/A",
    "n/a",
    "#N/A",
    "NaN",
    "NaT",
    "(null)",
    "0000-00-00",
    "0000-00-00 00:00:00",
]
# In a column of text these may be meant: NA is also Namibia.
UNSURE_MARKERS = ["NA", "None", "none", "nan", "nil", "Null", "-", "--", "n.a."]
MARKERS = SURE_MARKERS + UNSURE_MARKERS
# The share of its values that a type may fail on. A few bad dates are rejects, but one id with a letter makes text.
TOLERANCE = {"boolean": 0, "integer": 0, "decimal": 0.01, "decimal(18)": 0, "date": 0, "datetime": 0.05}
# Leading zeros, a telephone's plus, too many digits, or an E that is only a letter.
ID_LIKE = r"(-?0\d|\+\d{7}).*|\d{19,}|\d+[eE]\d+"
TIME_NAME = re.compile(r"\b(date|datum|day|time|timestamp|datetime|at|created|updated|ts)\b")
CODE_NAME = re.compile(r"\b(sku|zip|postal|postcode|phone|ean|gtin|upc|isbn|barcode)\b")
MONEY_NAME = re.compile(r"\b(price|amount|revenue|total|subtotal|cost|tax|discount)\b(?!.*\b(id|count|quantity|qty)\b)")
DAY_NAMES = (r"\b(order|invoice|purchase|sale|sold|transaction|event|placed)", r"\bcreated", r"^(date|day|time\w*)$")
NOT_DAY_NAME = re.compile(r"\b(birth|dob|updated|modified|changed|ship|deliver|cancel|refund|due|expir|paid|fulfil)")


@dataclass(frozen=True)
class Question:
    """What the values leave open. `choices` pairs each value that the setting could take with its meaning."""

    column: str
    message: str
    setting: str
    choices: list[tuple[object, str]]


@dataclass(frozen=True)
class Survey:
    types: dict[str, str]  # every column, in the source's order
    first_rows: list[list[str | None]]
    day_column: str | None
    settings: Json  # to add to the source's own, beside `columns`
    questions: list[Question]
    row_count: int
    is_whole: bool  # False when there are more rows than were read

    @property
    def names(self) -> list[str]:
        return list(self.types)

    @property
    def columns(self) -> dict[str, str]:
        """For the setting of that name."""
        return {name: column_type for name, column_type in self.types.items() if column_type != "text"}


def survey(source: Source, session: Session) -> Survey:
    """Types and settings that the source states already are kept."""
    columns = [_Column(name, source) for name in source.column_names(session)]
    first_rows: list[list[str | None]] = []
    count = 0
    with closing(source.raw_rows(session, [column.name for column in columns])) as batches:
        for raw in batches:
            heads = [_shown(raw.columns[column.name][: FIRST_ROWS - len(first_rows)]) for column in columns]
            first_rows += map(list, zip(*heads, strict=True))
            for column in columns:
                column.add(raw)
            if (count := count + len(raw.numbers)) > MAX_ROWS:
                break
    settings: Json = {}
    questions = [*_settle_markers(columns, source, settings), *_settle_spellings(columns, source, settings)]
    types = {column.name: column.type for column in columns}
    return Survey(types, first_rows, _day_column(columns), settings, questions, count, count <= MAX_ROWS)


def _shown(values: pa.Array) -> list[str | None]:
    try:
        return list(as_text(values).to_pylist())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # such as a picture's bytes
        return [None] * len(values)


@dataclass
class _Trial:
    judge: Judge
    failures: int = 0


@dataclass
class _Column:
    name: str
    source: Source
    count: int = 0
    markers: set[str] = field(default_factory=set)
    own_type: str | None = None
    has_fractions: bool = False
    has_clock: bool = False

    def __post_init__(self) -> None:
        self.words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", self.name).lower().strip()
        declared = {column_key(name): column_type for name, column_type in self.source.columns.items()}
        self.declared = declared.get(column_key(self.name))
        types = [self.declared] if self.declared else list(TOLERANCE)
        subject, zone = f"The column '{self.name}'", ZoneInfo("UTC")
        self.trials = {kind: _Trial(Judge(self.source, kind, zone, subject)) for kind in types if kind != "text"}

    def add(self, raw: Raw) -> None:
        values = without_markers(raw.columns[self.name], self.source.empty)
        if not is_text(values):
            self.own_type = self.own_type if pa.types.is_null(values.type) else natural_type(values.type)
            self.count += len(values) - values.null_count
            return
        text = as_text(pc.utf8_trim_whitespace(values))
        self.markers.update(text.filter(pc.is_in(text, pa.array(MARKERS))).unique().to_pylist())
        text = without_markers(text, MARKERS)
        self.count += len(text) - text.null_count
        if self.trials and not self.declared:
            self._rule_out(text.unique().drop_null())
        native = raw.native.get(self.name)
        parts = [(text, False)] if native is None else [(text.filter(~native), False), (text.filter(native), True)]
        for part, is_native in parts if self.trials else []:
            self._try(part.drop_null(), is_native, raw.favours_commas)

    def _rule_out(self, distinct: pa.Array) -> None:
        def any_is(pattern: str) -> bool:
            return bool(filled(matching(distinct, pattern)).any())

        self.has_fractions |= any_is(r".*[.,](\d*[1-9]\d*|00)\D*")
        self.has_clock |= any_is(r".*\d:\d\d.*")
        unfit = ["boolean"] if any_is(r"\w") else []
        if any_is(ID_LIKE) or (CODE_NAME.search(self.words) and not any_is(r"\d+\.0")):
            unfit += ["integer", "decimal", "decimal(18)"]
        if any_is(r"\d+([.,]\d+)?") and not TIME_NAME.search(self.words):
            unfit += ["date", "datetime"]
        self.trials = {kind: trial for kind, trial in self.trials.items() if kind not in unfit}

    def _try(self, text: pa.Array, is_native: bool, favours_commas: bool) -> None:
        distinct, counts = text.value_counts().flatten()
        for kind, trial in list(self.trials.items()):
            judge = trial.judge
            judge.favours_commas |= favours_commas
            if is_native:
                readings = [judge.read_native(distinct)]
            else:
                readings = [values for way, values in judge.weigh(distinct).items() if judge.proven in (way, None)]
            trial.failures += pc.sum(counts.filter(pc.coalesce(*readings).is_null()), min_count=0).as_py()
            if not self.declared and trial.failures > self.count * (0.5 if TOLERANCE[kind] else 0):
                del self.trials[kind]

    @property
    def type(self) -> str:
        if self.declared or self.own_type or not self.count:
            return self.declared or self.own_type or "text"
        fitting = {kind: trial.failures for kind, trial in self.trials.items()}
        fitting = {kind: failures for kind, failures in fitting.items() if failures <= self.count * TOLERANCE[kind]}
        if fitting.get("decimal") and ("decimal(18)" in fitting or not self.has_fractions):
            del fitting["decimal"]
        # Today's prices may all be whole, and today's times all midnight.
        if "decimal" in fitting and (self.has_fractions or MONEY_NAME.search(self.words)):
            fitting.pop("integer", None)
        if self.has_clock:
            fitting.pop("date", None)
        return next((kind for kind in ("date", "datetime", *TOLERANCE) if kind in fitting), "text")


def _settle_markers(columns: list[_Column], source: Source, settings: Json) -> Iterator[Question]:
    in_text = {marker: column for column in columns if column.type == "text" for marker in column.markers}
    in_typed = {marker: column for column in columns if column.type != "text" for marker in column.markers}
    sure = [marker for marker in SURE_MARKERS if marker in in_text | in_typed]
    sure += [marker for marker in UNSURE_MARKERS if marker in in_typed and marker not in in_text]
    if sure:
        settings["empty"] = source.empty + sure
    if unsure := [marker for marker in UNSURE_MARKERS if marker in in_typed and marker in in_text]:
        typed, text = in_typed[unsure[0]].name, in_text[unsure[0]].name
        message = f"'{unsure[0]}' seems to mean no value in '{typed}', but may be meant as text in '{text}'."
        kept = source.empty + sure
        yield Question(typed, message, "empty", [(kept + unsure, "no value, in any column"), (kept, "text")])


def _settle_spellings(columns: list[_Column], source: Source, settings: Json) -> Iterator[Question]:
    """What these rows prove is stored, since the next day's file alone may not prove it."""
    judges = {column.name: column.trials[column.type].judge for column in columns if column.type in column.trials}
    for setting in ("decimal_mark", "date_order"):
        concerned = {name: judge for name, judge in judges.items() if judge.setting == setting}
        doubts = dict(_doubts(concerned.items()))
        proven = {judge.proven for name, judge in concerned.items() if name not in doubts} - {None}
        if getattr(source, setting):
            continue
        if len(proven) == 1 and not any(error.is_mixed for error in doubts.values()):
            # Plain numbers need no setting, and without one a file that comes with commas is still read.
            if doubts or proven != {"."}:
                settings[setting] = proven.pop()
        elif doubts:
            name, error = next(iter(doubts.items()))
            yield Question(name, error.message, setting, [(way, MEANINGS[way]) for way in error.choices])


def _doubts(judges: Iterable[tuple[str, Judge]]) -> Iterator[tuple[str, Ambiguous]]:
    for name, judge in judges:
        try:
            judge.verdict()
        except Ambiguous as error:
            yield name, error


def _day_column(columns: list[_Column]) -> str | None:
    """The column most likely to say when something happened: well filled, and best named."""

    def merit(column: _Column) -> tuple[object, ...]:
        is_full = column.count >= 0.9 * max(other.count for other in times)
        names = [bool(re.search(pattern, column.words)) for pattern in DAY_NAMES]
        return not NOT_DAY_NAME.search(column.words), is_full, *names

    times = [column for column in columns if column.type in ("date", "datetime")]
    return max(times, key=merit).name if times else None
