"""Made-up inputs. Each is a function of its seed and size, and is kept between runs."""

from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from benchmarks.measure import DATA
from tests.support.shop import DAY

MIDNIGHT = int(datetime(DAY.year, DAY.month, DAY.day, tzinfo=UTC).timestamp())
PRODUCTS = 20_000
CHUNK = 1_000_000
WORDS = ["Blue", "Ceramic", "Oak", "Linen", "Travel", "Classic", "Mini", "Steel", "Mug", "Lamp", "Towel", "Crème"]


def labels(pattern, numbers):
    distinct, places = np.unique(numbers, return_inverse=True)
    return pa.array([pattern.format(number) for number in distinct]).take(places)


def money(pence):
    return pc.multiply(pa.array(pence).cast(pa.decimal128(19, 0)), Decimal("0.01")).cast(pa.decimal128(12, 2))


def times(seconds):
    return pa.array(seconds + MIDNIGHT).cast(pa.timestamp("s"))


def order_lines(chance, orders, first=0, day=0):
    """1 to 4 lines an order, of products with skewed popularity."""
    catalogue = np.random.default_rng(0)
    names = pa.array([f"{' '.join(catalogue.choice(WORDS, 3))} {number % 97}" for number in range(PRODUCTS)])
    order = np.repeat(np.arange(orders), chance.integers(1, 5, orders))
    product, quantity = (chance.random(len(order)) ** 3 * PRODUCTS).astype(int), chance.integers(1, 5, len(order))
    return pa.table(
        {
            "order_id": pa.array(order + first + 10_000_000).cast(pa.string()),
            "created_at": times(np.sort(chance.integers(0, 86400, orders))[order] + day * 86400),
            "name": names.take(product),
            "sku": labels("SKU-{:06d}", product),
            "quantity": quantity,
            "revenue": money(catalogue.integers(99, 20_000, PRODUCTS)[product] * quantity),
            "brand": labels("Brand {}", product % 300),
            "category": labels("Category {}", product % 40),
        }
    )


def shuffled_lines(chance, orders, first=0):
    lines = order_lines(chance, orders, first)
    return lines.take(chance.permutation(len(lines)))


def lines_with_rejects(chance, orders, first=0):
    """One order in twenty has a line with no name."""
    lines = order_lines(chance, orders, first)
    order = lines["order_id"].cast(pa.int64()).to_numpy()
    is_bad = (np.diff(order, prepend=0) > 0) & (chance.random(len(order)) < 0.05)
    return lines.set_column(2, "name", pc.if_else(is_bad, None, lines["name"]))


def page_views(chance, count, first=0):
    product = (chance.random(count) ** 2 * PRODUCTS).astype(int)
    visits = pa.array(chance.integers(10**11, 10**12, count)).cast(pa.string())
    return pa.table(
        {
            "date": pa.repeat(pa.scalar(DAY), count),
            "url": pc.binary_join_element_wise(labels("/products/{}", product), visits, "?visit="),
            "views": chance.integers(1, 500, count),
            "sku": pc.if_else(chance.random(count) < 0.3, None, labels("SKU-{:06d}", product)),
            "category": labels("Category {}", product % 40),
        }
    )


def wide_rows(chance, count, first=0):
    columns = {"at": times(np.sort(chance.integers(0, 86400, count)))}
    for number in range(79):
        values = chance.integers(0, 10 ** (1 + number % 5), count)
        kind = ("text", "count", "amount")[number % 3]
        column = {"text": lambda v: labels("value {}", v), "count": pa.array, "amount": money}[kind](values)
        columns[f"{kind}_{number}"] = pc.if_else(chance.random(count) < 0.1, None, column) if number % 4 else column
    return pa.table(columns)


def catalogue(chance, lines, first=0):
    """Product lines of 1 to 3 groups of 1 to 5 SKUs."""
    line_of_group = np.repeat(np.arange(lines), chance.integers(1, 4, lines))
    group = np.repeat(np.arange(len(line_of_group)), chance.integers(1, 6, len(line_of_group)))
    return pa.table(
        {
            "line": labels("L{}", line_of_group[group]),
            "group": labels("G{}", group),
            "title": labels("Walking boot, model {}", group),
            "sku": labels("S{}", np.arange(len(group))),
            "ean": pa.array(chance.integers(10**12, 10**13, len(group))).cast(pa.string()),
            "label": labels("Size {}", chance.integers(35, 48, len(group))),
        }
    )


def write(table_chunks, path):
    first = next(table_chunks)
    if path.suffix == ".parquet":
        writer = parquet.ParquetWriter(path, first.schema)
    else:
        delimiter = ";" if "semicolon" in path.name else ","
        quoting = "needed" if "catalogue" in path.name else "none"
        options = csv.WriteOptions(delimiter=delimiter, quoting_style=quoting, quoting_header="none")
        writer = csv.CSVWriter(path, first.schema, write_options=options)
    with writer:
        writer.write_table(first)
        for chunk in table_chunks:
            writer.write_table(chunk)


def semicolon_lines(chance, orders, first=0):
    lines = order_lines(chance, orders, first)
    return lines.set_column(5, "revenue", pc.replace_substring(lines["revenue"].cast(pa.string()), ".", ","))


def file_of(make, count, seed, suffix=".csv"):
    path = DATA / f"{make.__name__}-{count}-{seed}{suffix}"
    if not path.exists():
        chance, unfinished = np.random.default_rng(seed), path.with_stem(f"{path.stem}-unfinished")
        DATA.mkdir(exist_ok=True)
        write((make(chance, min(CHUNK, count - first), first) for first in range(0, count, CHUNK)), unfinished)
        unfinished.rename(path)
    return path.resolve()


def load_order_lines(url, name, files):
    columns = "order_id text, created_at timestamp, name text, sku text, quantity integer, revenue numeric(12, 2)"
    with psycopg.connect(url, autocommit=True) as database:
        database.execute(f"create table {name} ({columns}, brand text, category text)")
        for path in files:
            with path.open("rb") as file, database.cursor().copy(f"copy {name} from stdin csv header") as copy:
                while block := file.read(1 << 20):
                    copy.write(block)
        database.execute(f"create index on {name} (created_at); create index on {name} (order_id)")
        database.execute(f"vacuum analyze {name}")
