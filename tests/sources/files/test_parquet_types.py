import io
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
from pyarrow import parquet

from tests.support.reading import read

SOURCE = {"kind": "files", "path": "a.parquet"}


def write(shop, values, **options):
    parquet.write_table(pa.table({"a": values}), data := io.BytesIO(), **options)
    shop.write(data.getvalue(), "a.parquet")


def test_sparks_times_are_in_utc_and_do_not_wrap_round(shop):
    times = [datetime(2024, 6, 13, 23, 30, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)]
    write(shop, times, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(SOURCE, ["a"]) == [(time,) for time in times]


def test_a_duration_is_in_seconds(shop):
    write(shop, [timedelta(seconds=5.25)])
    assert read(SOURCE, ["a"]) == [(Decimal("5.25"),)]
