"""Usage: INPUT OUTPUT."""

import sys

import duckdb

source, output = sys.argv[1:]
rows = (
    f"read_csv('{source}', types={{order_id: text, revenue: 'decimal(12, 2)'}})"
    if source.endswith(".csv")
    else f"'{source}'"
)
duckdb.execute(f"""
    copy (
        select order_id, min(created_at) as created_at,
            list(struct_pack(name, sku, quantity, revenue, brand, category)) as products
        from {rows} group by order_id
    ) to '{output}/part.json.gz' (format json, compression gzip)
""")
