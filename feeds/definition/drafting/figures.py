"""Figures that come from several rows, which are either repeated on each or to be added up.

Two equal payments look just like one total that is written twice, so no run could tell a wrong choice.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from feeds.definition.drafting.meanings import meaning_of, plain
from feeds.definition.drafting.sketch import NUMBERS, DocumentSketch, Slot, Trail, content_shape, has_rows_within
from feeds.engine.mapping import field_path
from feeds.engine.shape import Shape

AMOUNTS = ("quantity", "revenue", "total")


@dataclass(frozen=True)
class Figure:
    trail: Trail
    path: str
    slot: Slot

    @property
    def is_open(self) -> bool:
        return not (self.slot.take or self.slot.is_repeated)

    @property
    def could_be_told_by_rows(self) -> bool:
        """A price differs between an order's lines, and an order's total between its revisions. Neither adds up."""
        column = self.slot.column or ""
        is_amount = meaning_of(column) in AMOUNTS and not {"order", "grand"} & set(plain(column).split())
        return is_amount and not self.slot.where and "[]" not in self.path and self.slot.each is None


def figures_of(document: DocumentSketch, shape: Shape) -> list[Figure]:
    def below(slot: Slot, shape: Shape, trail: Trail, path: str, keys: list[Slot], has_rows: bool) -> Iterator[Figure]:
        """`shape` is that of the slot's content, and `keys` tell its rows from all others."""
        if has_rows and slot.written(document.columns) and _is_figure(slot, shape, path, keys, document):
            yield Figure(trail, path, slot)
        inner = f"{path}[]" if trail and slot.each is not None else path
        for step, child in slot.children:
            place, name = (
                (shape.item, f"{inner}[]") if isinstance(step, int) else (shape.field(step), field_path(inner, step))
            )
            yield from below(
                child,
                content_shape(child, place),
                (*trail, step),
                name,
                keys + child.keys,
                has_rows_within(child, has_rows),
            )

    return [] if document.is_unmapped else list(below(document, shape, (), "", document.keys, bool(document.keys)))


def open_figures(document: DocumentSketch, shape: Shape) -> list[Figure]:
    return [figure for figure in figures_of(document, shape) if figure.is_open]


def _is_figure(slot: Slot, shape: Shape, path: str, keys: list[Slot], document: DocumentSketch) -> bool:
    if not slot.is_from_rows or any((key.origin, key.text) == (slot.origin, slot.text) for key in keys):
        return False
    names = [path.rpartition(".")[2], slot.column or ""]
    if plain(names[0]).split()[-1:] == ["id"] or shape.format or shape.types == {"boolean"}:
        return False
    column_type = document.columns.get(slot.column or "", "")
    # A partner may take money as text, and a schema may not say what it takes.
    return bool(
        shape.types & {"number", "integer"}
        or column_type.startswith("decimal" if shape.types else NUMBERS)
        or any(meaning_of(name) in (*AMOUNTS, "price") for name in names)
    )
