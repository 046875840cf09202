"""Leaving erased people out. They are known only by salted hashes of their ids and e-mail addresses."""

import re
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.engine.evaluator import Evaluator, columns_of
from feeds.engine.groups import Groups
from feeds.engine.mapping import Mapping, Term
from feeds.engine.rows import Mask, column_key, is_true
from feeds.engine.sandbox import ArrowStream, own_connection
from feeds.engine.values import as_text, once_each

# Whatever comes before `customer` still names one, but a `sales_person_id` or `admin_user_id` is someone else's.
ID_NAME = re.compile(
    r"(.*(customer|persona|shopper|buyer)|(external|internal)?(user|member|person|subscriber))"
    r"(id|uid|uuid|no|nr|number|code|key|ref)|customer"
)


@dataclass(frozen=True)
class Erased:
    salt: str = field(repr=False)
    digests: tuple[str, ...]

    def finder(self, mapping: Mapping, columns: tuple[str, ...], evaluator: Evaluator) -> "ErasedRowFinder":
        return ErasedRowFinder(self, mapping, columns, evaluator)


def normal_form(values: pa.Array) -> pa.Array:
    """An address matches whatever its case. An id keeps its case and zeros, but `17850.0` is `17850`."""
    text = pc.utf8_trim_whitespace(as_text(values))
    whole = pc.replace_substring_regex(text, r"^(\d+)\.0+$", r"\1")
    return pc.if_else(pc.match_substring(text, "@"), pc.utf8_lower(text), whole)


def digests_of(values: pa.Array, salt: str) -> pa.Array:
    with closing(own_connection()) as connection:
        return _digests(connection, values, salt)


def _digests(connection: duckdb.DuckDBPyConnection, values: pa.Array, salt: str) -> pa.Array:
    connection.register("given", ArrowStream(pa.table({"value": normal_form(values)})))
    hashed = connection.sql("select sha256(? || value) from given", params=[salt]).to_arrow_table()
    return hashed.column(0).combine_chunks()


class Identities:
    """Where a mapping has people's ids. Only these are compared with an id, so no order or quantity is."""

    def __init__(self, mapping: Mapping, columns: tuple[str, ...]) -> None:
        self._mapping = mapping
        chosen = mapping.person or [column for column in columns if _is_id_name(column)]
        self._id_columns = {column_key(column) for column in chosen}
        self.terms = [Term(column=column) for column in chosen]
        # The fields that carry those ids, without their `[]`, and whether an expression may have changed them.
        self.fields: dict[str, bool] = {}
        for path, node in mapping.walk():
            reads_id = any(column_key(column) in self._id_columns for column in columns_of(node))
            plain_path = path.replace("[]", "")
            is_named = not mapping.person and is_id_field(plain_path)
            if columns_of(node) and (reads_id or is_named) and node.take not in ("count", "sum"):
                self.fields[plain_path] = node.plain_column is None
                if not reads_id:
                    self.terms.append(Term(column=node.column, sql=node.sql, then=node.then))

    @cached_property
    def of_whole_records(self) -> set[str]:
        """The columns that say whose a record is. In a list or a count, one only says whose that row is."""
        lists = [path for path, node in self._mapping.walk() if node.each]
        own = [
            node
            for path, node in self._mapping.walk()
            if node.take not in ("count", "sum")
            and not any(path == one or path.startswith(f"{one}[]") for one in lists)
        ]
        read = [column for term in (*own, *self._mapping.keys) for column in columns_of(term)]
        return {column_key(column) for column in (*read, *self._mapping.person)}


class ErasedRowFinder:
    def __init__(self, erased: Erased, mapping: Mapping, columns: tuple[str, ...], evaluator: Evaluator) -> None:
        self._salt = erased.salt
        self._digests = pa.array(erased.digests, pa.string())
        self._identities = Identities(mapping, columns)
        self._columns = columns
        self._evaluator = evaluator
        # Not the one that runs users' SQL, which must never see the salt.
        self._connection = own_connection()

    def theirs(self, rows: pa.RecordBatch, records: Groups) -> Mask:
        """The rows to leave out, from a batch of whole records."""
        found = np.zeros(len(rows), bool)
        ids = [(term, as_text(self._evaluator.term(term, rows).values)) for term in self._identities.terms]
        # An address can be nothing else, so it counts in any column.
        addresses = [(Term(column=name), _addresses(rows[column_key(name)])) for name in self._columns]
        for term, values in (*ids, *addresses):
            if values.null_count < len(values):
                matches = is_true(once_each(values, self._is_erased))
                is_whole = any(column_key(name) in self._identities.of_whole_records for name in columns_of(term))
                found |= records.with_any(matches)[records.owners] if is_whole else matches
        return found

    def _is_erased(self, values: pa.Array) -> pa.Array:
        return pc.is_in(_digests(self._connection, values, self._salt), self._digests)


def _addresses(values: pa.Array) -> pa.Array:
    if not pa.types.is_string(values.type):
        return pa.nulls(len(values))
    return pc.if_else(pc.match_substring(values, "@"), values, None)


def is_id_field(path: str) -> bool:
    steps = path.split(".")
    return _is_id_name(steps[-1]) or _is_id_name("".join(steps[-2:]))


def _is_id_name(name: str) -> bool:
    return bool(ID_NAME.fullmatch(re.sub(r"[^a-z0-9]", "", name.lower())))
