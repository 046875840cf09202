"""File formats, told by the name's ending. A new one is a `Table` in one module, and its endings here."""

from feeds.base.errors import Failure, Side
from feeds.base.settings import Registry
from feeds.sources.formats.base import File, Table

FORMATS: Registry[type[Table]] = Registry(
    "file format",
    csv="feeds.sources.formats.delimited:Delimited",
    excel="feeds.sources.formats.workbook:Workbook",
    json="feeds.sources.formats.json_records:JsonRecords",
    parquet="feeds.sources.formats.parquet:Parquet",
)
ENDINGS = {
    **dict.fromkeys(["csv", "tsv", "tab", "txt"], "csv"),
    **dict.fromkeys(["xlsx", "xlsm", "xls"], "excel"),
    **dict.fromkeys(["jsonl", "ndjson", "json"], "json"),
    "parquet": "parquet",
}


def open_table(file: File) -> Table:
    if kind := file.source.format or ENDINGS.get(file.ending):
        return FORMATS[kind](file)
    fix = f"End its name in one of .{', .'.join(ENDINGS)}, or narrow the source's `path`, or set its `format`."
    raise Failure(Side.SOURCE, f"The format of {file.name} is not known.", fix)
