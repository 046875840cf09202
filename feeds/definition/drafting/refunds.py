"""How refunds reach the partner. A refund is a row whose quantity, or else whose amount, is negative."""

from dataclasses import dataclass

from feeds.base.errors import Refused
from feeds.definition.drafting.conditions import Condition
from feeds.definition.drafting.meanings import meaning_of
from feeds.definition.drafting.sketch import NUMBERS, DocumentSketch, Sketch, Slot
from feeds.definition.drafting.suggestions import column_for, suggest_document
from feeds.engine.shape import Shape
from feeds.partners.base import Partner
from feeds.sources.query.joins import quoted

OWN, CHANGED, LEFT_OUT = "own", "changed", "left_out"
LEAVING_TESTS = ("not_negative", "over", "at_least")
SENT_ALONE = "For refunds with numbers of their own. Each is sent on its own day, with negative figures."
SENT_WITH_ORDER = "For refunds that bear their order's number. The order is sent again, with the refund in it."


@dataclass(frozen=True)
class Answer:
    key: str
    label: str
    effect: str
    is_possible: bool = True


class Refunds:
    def __init__(self, sketch: Sketch, document: DocumentSketch, partner: Partner) -> None:
        self._sketch, self._document, self._partner, self._columns = sketch, document, partner, document.columns
        self._shape = document.shape_for(partner)
        self._own_type = partner.refund_type

    @property
    def number_columns(self) -> list[str]:
        return [name for name, kind in self._columns.items() if kind.startswith(NUMBERS)]

    @property
    def column(self) -> str | None:
        """The column whose sign tells a refund."""
        if self._document.refund_column in self.number_columns:
            return self._document.refund_column
        return next(filter(None, (column_for(one, self._columns) for one in ("quantity", "revenue", "total"))), None)

    @property
    def is_asked(self) -> bool:
        names = [self._document.type, *self._shape.names]
        is_sales = self._document.type != self._own_type and any(meaning_of(name) == "order" for name in names)
        return is_sales and not self._document.is_unmapped and bool(self.column)

    @property
    def answer(self) -> str:
        """Read from the mapping, so that it stays true when the filter or the grouping is edited by hand."""
        if self._leaving():
            return OWN if self._returns() else LEFT_OUT
        if any(_is_refund_key(key) for key in self._document.keys):
            return OWN
        if self._document.awaits_refunds:
            return ""
        return CHANGED if self._document.keys else OWN

    def answers(self) -> list[Answer]:
        obstacle = "The partner's schema allows no negative figures here." if _forbids_negatives(self._shape) else ""
        own = Answer(OWN, "As their own records", obstacle or SENT_ALONE, not obstacle)
        if self._own_type:
            title = self._partner.record_types[self._own_type].title.lower()
            own = Answer(OWN, own.label, f"They are added to this feed as {title}, with a mapping of their own.")
        obstacle = obstacle or ("" if self._document.keys else "Make one record for each order first.")
        changed = Answer(CHANGED, "As changed orders", obstacle or SENT_WITH_ORDER, not obstacle)
        return [own, changed, Answer(LEFT_OUT, "Left out", "The partner sees sales only, before refunds.")]

    def choose(self, key: str, column: str | None = None) -> None:
        if not any(answer.key == key and answer.is_possible for answer in self.answers()):
            raise Refused("Choose how refunds appear.")
        document, leaving, returns = self._document, self._leaving(), self._returns()
        document.where = [condition for condition in document.where if condition not in leaving]
        document.each = [one for one in document.keys if not _is_refund_key(one)] or document.each
        self._sketch.documents = [other for other in self._sketch.documents if other is not returns]
        document.refund_column = column or document.refund_column
        if not (sign := self.column):
            raise Refused("Choose the column that is negative in a refund.")
        document.awaits_refunds, document.wants_corrections = False, key == CHANGED
        if key == OWN and self._own_type:
            self._sketch.documents.append(returns or self._new_returns(self._own_type, sign))
        if key == LEFT_OUT or (key == OWN and self._own_type):
            kept = [condition for condition in leaving if condition.column == sign]
            document.where += kept or [Condition(column=sign, test="not_negative")]
        elif key == OWN and document.keys:
            # A refund that bears its order's number would otherwise fall on the order's day.
            day = f"{quoted(document.day.column)}::date::text" if document.day.column else "'refund'"
            split = f"case when {quoted(sign)} < 0 then {day} else 'sale' end"
            document.each = [*document.keys, Slot(origin="sql", text=split)]

    def _leaving(self) -> list[Condition]:
        return [
            condition
            for condition in self._document.where
            if condition.column == self.column and condition.test in LEAVING_TESTS and condition.value in ("", "0")
        ]

    def _returns(self) -> DocumentSketch | None:
        return next((other for other in self._sketch.documents if other.type == self._own_type), None)

    def _new_returns(self, record_type: str, sign: str) -> DocumentSketch:
        shape = Shape(self._partner.record_types[record_type].schema)
        returns = self._document.model_copy(deep=True, update={"type": record_type, "own_schema": None})
        returns.where.append(Condition(column=sign, test="under", value="0"))
        _keep_known(returns, shape)
        suggest_document(returns, shape, set())
        return returns


def _is_refund_key(key: Slot) -> bool:
    return key.origin == "sql" and str(key.text).endswith(" else 'sale' end")


def _forbids_negatives(shape: Shape) -> bool:
    lines = [shape.field(name).item for name in shape.names if meaning_of(name) == "lines"]
    figures = [one.field(name) for one in (shape, *lines) for name in one.names if meaning_of(name) == "quantity"]
    limits = [figure.first(keyword) for figure in figures for keyword in ("minimum", "exclusiveMinimum")]
    return any(limit is not None and limit >= 0 for limit in limits)


def _keep_known(slot: Slot, shape: Shape) -> None:
    if shape.names:
        slot.fields = {name: inner for name, inner in slot.fields.items() if name in shape.names}
    for name, inner in slot.fields.items():
        _keep_known(inner, shape.field(name).item if inner.each else shape.field(name))
