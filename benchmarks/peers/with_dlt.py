"""Usage: INPUT OUTPUT [RUNS]. DuckDB nests the lines, since dlt cannot, and hands them over as Arrow batches.

With RUNS, it prints the seconds of each run within this process.
"""

import sys
import time

import dlt
import duckdb

source, output, *runs = sys.argv[1:]
QUERY = f"""
    select order_id, min(created_at) as created_at,
        list(struct_pack(name, sku, quantity, revenue, brand, category)) as products
    from read_csv('{source}', types={{order_id: text, revenue: double}}) group by order_id
"""


def batches():
    yield from duckdb.sql(QUERY).to_arrow_reader(100_000)


destination = dlt.destinations.filesystem(f"file://{output}/files")
pipeline = dlt.pipeline("sales", destination=destination, dataset_name="eram", pipelines_dir=f"{output}/state")
for _ in range(int(runs[0]) if runs else 1):
    start = time.perf_counter()
    pipeline.run(batches(), table_name="sales", loader_file_format="jsonl", write_disposition="replace")
    print(time.perf_counter() - start)
