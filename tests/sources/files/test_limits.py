import gzip
import io

import pytest

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.onboarding import uploads
from feeds.base.errors import Failure, Refused
from feeds.sources import limits
from tests.support.files import parquet, xlsx, zipped

WIDE = [f"c{place}" for place in range(limits.MAX_COLUMNS + 1)]
DEEP = '{"c0":' * 5000 + "1" + "}" * 5000
PAST_LIMITS = {
    "wide.csv": (lambda: ",".join(WIDE), "over 2,000 columns"),
    "wide.xlsx": (lambda: xlsx(WIDE), "over 2,000 columns"),
    "wide.parquet": (lambda: parquet([dict.fromkeys(WIDE, 1)]), "over 2,000 columns"),
    "wide.jsonl": (lambda: str(dict.fromkeys(WIDE, 1)).replace("'", '"'), "over 2,000 columns"),
    "deep.jsonl": (lambda: DEEP, "nested over 32 deep"),
    "deep.json": (lambda: f"[{DEEP}]", "nested over 32 deep"),
    "line.csv.gz": (lambda: gzip.compress(b"x" * 10**6) * 70, "line or record of over 64 MB"),
}


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_a_file_past_a_limit_is_refused(inbox, name):
    content, message = PAST_LIMITS[name]
    inbox.write(content(), name)
    with pytest.raises(Failure, match=f"{name} is past a limit: .*{message}"):
        inbox.survey()


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "a.xlsx"])
def test_a_file_that_unpacks_out_of_all_proportion_is_refused(inbox, monkeypatch, name):
    monkeypatch.setattr(limits, "SMALL", 10**6)
    rows = b"id\n" + b"1\n" * 10**6
    inbox.write(gzip.compress(rows) if name.endswith(".gz") else zipped(**{"a.csv": rows}), name)
    with pytest.raises(Failure, match="unpacks to over 300 times its size"):
        inbox.read("id")


def test_an_upload_past_the_limit_is_refused(shop, tmp_path):
    shop.define()
    with (tmp_path / "sparse").open("w+b") as content:
        content.truncate(limits.MAX_UPLOAD_SIZE + 1)
        with pytest.raises(Refused, match="over the 10 GB"):
            uploads.upload(COMMAND_LINE, shop.customer, "orders/a.csv", content)
    uploads.upload(COMMAND_LINE, shop.customer, "orders/b.csv", io.BytesIO(b"id\n"))
    assert [(path.name, path.read_bytes()) for path in shop.inbox.rglob("*.csv")] == [("b.csv", b"id\n")]
