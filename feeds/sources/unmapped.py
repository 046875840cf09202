"""Documents with no `fields`, whose source already has the partner's shape."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from feeds.base.errors import Failure, Side
from feeds.base.settings import Json
from feeds.engine.mapping import Node
from feeds.engine.plan import Plan
from feeds.engine.rows import Reader, column_key
from feeds.engine.shape import Shape
from feeds.sources.base import Session, Source


def without_mapping(plan: Plan, source: Source, read: Reader, session: Session) -> tuple[Plan, Reader]:
    """JSON records go as they were written. From a table, each column goes to the field of its name."""
    columns = source.column_names(session)
    # A source lists only the keys of its first records, so the schema's are looked for too.
    keys = list({column_key(name): name for name in (*_paths(plan.shape), *columns)}.values())
    if read_whole := source.whole_records(session, keys):
        # These fields are not written. They show whose a record is, and which stamps it has already.
        fields = {name: name for name in keys if name in columns or name not in plan.stamps}
        return replace(_with_fields(plan, fields), is_verbatim=True), read_whole
    fields = _by_name([(name.strip().split("."), name) for name in columns], plan.shape)
    if not fields:
        fix = f"Give the document `fields`, or name the columns as the schema does: {', '.join(plan.shape.names[:20])}."
        raise Failure(Side.MAPPING, "No column has the name of one of the partner's fields.", fix)
    return _with_fields(plan, fields), read


def _paths(shape: Shape, depth: int = 2) -> Iterator[str]:
    for name in shape.names:
        inner = shape.field(name)
        if inner.names and depth:
            yield from (f"{name}.{path}" for path in _paths(inner, depth - 1))
        elif name.strip() and not inner.types & {"object", "array"}:
            yield name


def _with_fields(plan: Plan, fields: Json) -> Plan:
    nodes = {name: Node.parse(node) for name, node in fields.items()}
    return replace(plan, mapping=plan.mapping.model_copy(update={"fields": nodes}))


def _by_name(columns: Sequence[tuple[list[str], str]], shape: Shape) -> Json:
    """`link.email` is a field of `link`. Where the schema lists its fields, other columns stay at home."""
    known = {column_key(name): name for name in shape.names}
    inside: dict[str, list[tuple[list[str], str]]] = {}
    for (first, *rest), column in columns:
        if name := known.get(column_key(first)) if known else first:
            inside.setdefault(name, []).append((rest, column))
    fields: Json = {}
    for name, below in inside.items():
        if whole := next((column for rest, column in below if not rest), None):
            fields[name] = whole
        elif inner := _by_name(below, shape.field(name)):
            fields[name] = {"fields": inner}
    return fields
