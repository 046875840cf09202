"""Usage: SHAPE INPUT OUTPUT. It reads, nests, writes and gzips, and validates nothing."""

import sys

import polars as pl

shape, source, output = sys.argv[1:]
if source.startswith("postgresql:"):
    rows = pl.read_database_uri("select * from order_lines", source).lazy()
elif source.endswith(".parquet"):
    rows = pl.scan_parquet(source)
else:
    dialect = {"separator": ";", "decimal_comma": True} if shape == "semicolon" else {}
    ids = {"catalogue": ["ean"], "pageviews": [], "wide": []}.get(shape, ["order_id"])
    rows = pl.scan_csv(source, schema_overrides=dict.fromkeys(ids, pl.String), **dialect)

if shape == "catalogue":
    title = pl.concat_list(pl.struct(language=pl.lit("en"), value=pl.col("title")))
    groups = rows.group_by("line", "group", maintain_order=True).agg(
        pl.col("title").first(), skus=pl.struct(internal_id="sku", ean="ean", label="label")
    )
    lines = (
        groups.with_columns(title=title)
        .group_by("line")
        .agg(product_groups=pl.struct(internal_id="group", title="title", skus="skus"))
    )
    stamps = {"creation_tm": pl.lit("2024-06-14 05:00:00"), "client_id": pl.lit(0), "src_sys_id": pl.lit(0)}
    rows = lines.select(product_line=pl.struct(internal_id="line", product_groups="product_groups"), **stamps)
elif shape not in ("pageviews", "wide"):
    products = pl.struct("name", "sku", "quantity", "revenue", "brand", "category")
    rows = rows.group_by("order_id").agg(pl.col("created_at").first(), products=products)
    if shape == "rejects":
        rows = rows.filter(pl.col("products").list.eval(pl.element().struct.field("name").is_not_null()).list.all())
if shape == "catalogue":  # Boxalino takes no gzip
    rows.sink_ndjson(f"{output}/part.json")
else:
    rows.sink_ndjson(f"{output}/part.json.gz", compression="gzip")
