"""Whole days, through the command and real servers."""

import csv
import shutil
import urllib.request
from collections import defaultdict
from datetime import datetime, timedelta
from decimal import Decimal
from subprocess import PIPE
from zoneinfo import ZoneInfo

from tests.support.servers import free_port, shared, wait_for
from tests.support.shop import DAY, definition, orders, parse_lines


def test_a_real_day_reaches_the_bucket_to_the_penny(feedport, minio):
    data = shared("data/retail/uci-online-retail")
    shutil.copytree(data, feedport.home / "inbox/giftshop/orders", copy_function=shutil.copyfile)
    minio.new_bucket("giftshop-eram")
    feedport("apply", shared("examples/giftshop.yaml"), S3_ENDPOINT=minio.url, S3_KEY=minio.key, S3_SECRET=minio.secret)

    feedport("export", "giftshop/eram/sales", "--date", "2010-12-01")

    invoices = defaultdict(list)
    with (data / "2010-12-01.csv").open() as file:
        for row in csv.DictReader(file):
            if int(row["Quantity"]) > 0 and Decimal(row["UnitPrice"]) > 0:
                invoices[row["InvoiceNo"]].append(row)
    expected = [
        {
            "order_id": number,
            "created_at": min(row["InvoiceDate"] for row in rows).replace(" ", "T") + "Z",
            "products": [
                {
                    "name": row["Description"].strip(),
                    "sku": row["StockCode"],
                    "quantity": int(row["Quantity"]),
                    "revenue": int(row["Quantity"]) * Decimal(row["UnitPrice"]),
                }
                for row in rows
            ],
        }
        for number, rows in sorted(invoices.items())
    ]
    [(name, sent)] = minio.files("giftshop-eram").items()
    assert name == "eram/sales/20101201/part_00.json.gz"
    assert sorted(parse_lines(sent), key=lambda record: record["order_id"]) == expected
    stored = minio.client().head_object(Bucket="giftshop-eram", Key=name)
    assert (stored["ContentType"], stored.get("ContentEncoding")) == ("application/gzip", None)


def go_live_with_yesterday_waiting(feedport, **connection):
    """Returns the name that yesterday's file will have."""
    yesterday = datetime.now(ZoneInfo("Europe/London")).date() - timedelta(days=1)
    feedport.write(orders(2))
    feedport.write(orders(3, yesterday, first=10), "orders/yesterday.csv")
    feedport.apply(definition(run_at="00:00", connection=connection))
    feedport("export", "shop/eram/sales", "--date", DAY)
    feedport("go-live", "shop/eram", "--confirmed-by", "eRAM support")
    return f"eram/sales/{yesterday:%Y%m%d}/part_00.json.gz"


def test_beat_and_a_worker_deliver_yesterday_through_redis_and_postgres(feedport, minio, postgres, redis_url):
    feedport.use_servers(postgres.new_database(), redis_url)
    bucket = minio.new_bucket()
    name = go_live_with_yesterday_waiting(feedport, destination=minio.destination(bucket))

    with (
        feedport.start("celery", "-A", "portal", "worker", "--pool", "prefork", "-c", "2"),
        feedport.start("celery", "-A", "portal", "beat"),
    ):
        sent = wait_for(lambda: minio.files(bucket).get(name))

    assert [record["order_id"] for record in parse_lines(sent)] == ["10", "11", "12"]


def test_up_delivers_yesterday_with_no_services(feedport):
    name, port = go_live_with_yesterday_waiting(feedport), free_port()

    with feedport.start("manage", "up", "--port", port, stdout=PIPE) as up, up.stdout:
        assert f"http://127.0.0.1:{port}" in up.stdout.readline().decode()
        assert urllib.request.urlopen(f"http://127.0.0.1:{port}/readyz").status == 200
        assert b"Sign in" in urllib.request.urlopen(f"http://127.0.0.1:{port}/").read()
        sent = wait_for(lambda: feedport.files().get(name))

    assert len(parse_lines(sent)) == 3
    assert up.returncode == 0
