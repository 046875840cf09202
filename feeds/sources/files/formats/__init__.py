"""File formats, told by the name's ending. A new one is a `OpenFile` in one module, and its endings here."""

from feeds.base.errors import Failure, Side
from feeds.base.settings import Registry
from feeds.sources.files.formats.base import File, OpenFile

FORMATS: Registry[type[OpenFile]] = Registry(
    "file format",
    csv="feeds.sources.files.formats.delimited:Delimited",
    excel="feeds.sources.files.formats.workbook:Workbook",
    json="feeds.sources.files.formats.json_records:JsonRecords",
    parquet="feeds.sources.files.formats.parquet:Parquet",
)
ENDINGS = {
    **dict.fromkeys(["csv", "tsv", "tab", "txt"], "csv"),
    **dict.fromkeys(["xlsx", "xlsm", "xls"], "excel"),
    **dict.fromkeys(["jsonl", "ndjson", "json"], "json"),
    "parquet": "parquet",
}


def open_file(file: File) -> OpenFile:
    if kind := file.source.format or ENDINGS.get(file.ending):
        return FORMATS[kind](file)
    fix = f"End its name in one of .{', .'.join(ENDINGS)}, or narrow the source's `path`, or set its `format`."
    raise Failure(Side.SOURCE, f"The format of {file.name} is not known.", fix)
