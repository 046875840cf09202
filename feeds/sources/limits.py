"""How much one file may hold. Each limit is far above real use, and stops a mistake from taking a worker down."""

from feeds.base.errors import Failure, Side

MAX_UPLOAD_SIZE = 10 * 10**9
MAX_FILE_SIZE = 50 * 10**9  # stored or unpacked
MAX_WORKBOOK_SIZE = 2 * 10**9  # unpacked
# Real exports shrink 5 to 50 times. Only files that unpack to over `SMALL` are held to this.
MAX_PACKING = 300
SMALL = 200 * 10**6
MAX_LINE_SIZE = 64 * 10**6
MAX_COLUMNS = 2_000
MAX_NESTING = 32


def too_much(name: str, what: str, fix: str = "Split it into smaller files.") -> Failure:
    return Failure(Side.SOURCE, f"{name} is past a limit: it {what}.", fix)


def check_size(name: str, unpacked: int, stored: int, limit: int = MAX_FILE_SIZE) -> None:
    if unpacked > limit:
        raise too_much(name, f"holds over {limit // 10**9} GB")
    if unpacked > max(SMALL, stored * MAX_PACKING):
        raise too_much(name, f"unpacks to over {MAX_PACKING} times its size", "Check it, or send it unpacked.")


def check_line(name: str, size: int) -> None:
    if size > MAX_LINE_SIZE:
        raise too_much(name, f"has a line or record of over {MAX_LINE_SIZE // 10**6} MB", "Write one record a line.")


def check_columns(name: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise too_much(name, f"has over {MAX_COLUMNS:,} columns", "Export only the columns that are needed.")


def check_nesting(name: str, depth: int) -> None:
    if depth > MAX_NESTING:
        raise too_much(name, f"is nested over {MAX_NESTING} deep", "Export flatter records.")
