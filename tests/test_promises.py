"""The design's ten promises, each through what is delivered."""

import csv
import io
from datetime import date, timedelta
from decimal import Decimal

import jsonschema
import pytest
from django_scopes import ScopeError, scope

from feeds.actions.actor import COMMAND_LINE, Actor, Forbidden, Role
from feeds.actions.configuring.dump import dump_definition
from feeds.actions.deliveries import runs
from feeds.actions.deliveries.archived import rejects_of
from feeds.actions.running.work import work_on
from feeds.base.errors import Refused
from feeds.destinations.folder import LocalFolder
from feeds.models import Run
from feeds.partners import PARTNERS
from tests.support.shop import DAY, HEADER, SALES, Shop, definition, orders, parse_lines
from tests.support.stored import everything_stored

PART = "eram/sales/20240613/part_{:02d}.json.gz".format


def ids(shop):
    return sorted(record["order_id"] for record in shop.records())


def test_1_nothing_unchecked_leaves(shop):
    shop.define(part_size="1kb")
    shop.write(orders(500) + f"501,{DAY} 10:00,A1,,1,1\n")
    run = shop.export()
    assert (run.status, shop.files()) == ("failed", {})
    assert "row 502: products[].name is required" in run.message

    shop.write(orders(500))
    shop.export()
    second_opinion = jsonschema.Draft202012Validator(PARTNERS["eram"].record_types["sales"].schema)
    assert len(shop.files()) > 10 and all(map(second_opinion.is_valid, shop.records()))


def test_2_a_bad_line_rejects_its_order_within_the_allowed_share(shop):
    shop.write(orders(99) + f"100,{DAY} 10:00,A,Mug,1,1\n100,{DAY} 10:00,B,Mug,1.5,1\n")
    shop.define(allow_rejects="0.9%")
    assert (shop.export().status, shop.files()) == ("failed", {})

    shop.define(allow_rejects="1%")
    run = shop.export()
    assert run.delivery.status == "with_rejects" and len(ids(shop)) == 99 and "100" not in ids(shop)
    [reject] = rejects_of(run.results.get())
    assert (reject["key"], reject["problems"][0]["value"]) == ("100", "1.5")


def test_2_a_bad_row_fails_only_the_days_that_it_could_belong_to(shop):
    days = [DAY + timedelta(days=offset) for offset in range(4)]
    shop.define()
    shop.write(orders(1, days[0]) + f"2,{days[1]} 10:00,A,Mug,many,1\n", "orders/a.csv")
    shop.write(orders(1, days[2], first=3) + "4,soon,A,Mug,1,1\n", "orders/b.csv")
    shop.write(orders(1, days[3], first=5), "orders/c.csv")
    assert [shop.export(day).status for day in days] == ["delivered", "failed", "failed", "delivered"]

    shop.write(HEADER + "6,,A,Mug,1,1\n", "orders/undated.csv")
    assert shop.export(days[3]).status == "failed"


def test_3_every_row_is_accounted_for(shop):
    shop.define(document={"where": "quantity > 0"}, allow_rejects="50%")
    refund, bad = f"7,{DAY} 10:00,A,Mug,-1,1\n", f"8,{DAY} 10:00,A,Mug,1,1\n8,{DAY} 10:00,A,Mug,1,x\n"
    shop.write(orders(4) + refund + bad + orders(3, DAY + timedelta(days=1), first=20).removeprefix(HEADER))
    tally = shop.export().results.get().tally
    assert (tally.read, tally.delivered, tally.outside, tally.filtered, tally.rejected) == (10, 4, 3, 1, 2)


def test_4_values_arrive_as_they_were(shop):
    name = 'Zoë\'s "mug"\\ 東京\n\t\x01\u2028\x85🙂'
    text = io.StringIO()
    csv.writer(text).writerow(["0012345678901234567890", f"{DAY} 10:00", "1e5", name, 3, "12345678901234567.89"])
    shop.define()
    shop.write(HEADER + text.getvalue())
    shop.export()
    [record] = shop.records()
    assert record["order_id"] == "0012345678901234567890"
    assert record["products"] == [
        {"name": name, "sku": "1e5", "quantity": 3, "revenue": Decimal("37037036703703703.67")}
    ]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        *(("quantity", value) for value in ("1.5", "0x10", "1_000", "1e3", "007", "9" * 19)),
        *(("price", value) for value in ("0.1234567", "NaN", "inf", "-Infinity", "1e400", "1.2.3")),
        *(("at", value) for value in ("2024-02-30 10:00", "epoch", "2024-06-13 25:00")),
    ],
)
def test_4_a_value_that_would_change_is_a_reject_that_names_its_place(shop, column, value):
    row = {"order": "2", "at": f"{DAY} 10:00", "sku": "A", "name": "Mug", "quantity": "1", "price": "1"} | {
        column: value
    }
    shop.define()
    shop.write(orders(1) + ",".join(row.values()) + "\n")
    run = shop.export()
    [problem] = run.results.get().findings[0].samples
    assert (run.status, problem.file, problem.row) == ("failed", "orders/orders.csv", 3)
    assert (problem.column, problem.value) == (column, value)


@pytest.mark.parametrize(("day", "hours"), [(date(2024, 3, 31), 23), (date(2024, 10, 27), 25), (DAY, 24)])
def test_5_a_day_is_the_customers_day(shop, day, hours):
    shop.define(timezone="Europe/Berlin")
    stamps = [f"{day + timedelta(days=offset)}T{hour:02d}:00Z" for offset in (-1, 0, 1) for hour in range(24)]
    shop.write(HEADER + "".join(f"{stamp},{stamp},A,Mug,1,1\n" for stamp in stamps))
    assert shop.export(day).records == hours
    assert ids(shop)[0] == f"{day - timedelta(days=1)}T{23 if hours == 23 else 22}:00Z"


def test_5_local_times_across_clock_changes(shop):
    shop.define(timezone="Europe/Berlin")
    shop.write(HEADER + "skipped,2024-03-31 02:30,A,Mug,1,1\ntwice,2024-10-27 02:30,A,Mug,1,1\n")
    shop.export(date(2024, 3, 31)), shop.export(date(2024, 10, 27))
    assert [record["created_at"] for record in shop.records()] == ["2024-03-31T01:30:00Z", "2024-10-27T00:30:00Z"]


def test_5_a_day_that_has_not_ended_is_not_exported(shop):
    shop.define(timezone="Pacific/Pago_Pago")
    with pytest.raises(Refused, match="has not ended"):
        shop.export(shop.customer.today())


@pytest.mark.parametrize(("day", "expected"), [(SALES["day"], [["A", "B"], ["C"]]), ("at", [["A"], ["B", "C"]])])
def test_6_no_row_is_lost_or_sent_twice_at_midnight(shop, day, expected):
    shop.define(document={"day": day, "where": "quantity > 0"})
    shop.write(HEADER + "1,2024-06-13 23:59:59.999,A,Mug,1,1\n2,2024-06-13 22:00,X,Mug,0,1\n", "orders/13.csv")
    shop.write(HEADER + "1,2024-06-14 00:00:00,B,Mug,1,1\n2,2024-06-14 00:00:00,C,Mug,1,1\n", "orders/14.csv")
    shop.export(DAY), shop.export(DAY + timedelta(days=1))
    sent = [parse_lines(data) for data in shop.files().values()]
    assert [[line["sku"] for order in one for line in order["products"]] for one in sent] == expected


def test_7_a_re_export_leaves_no_leftovers_and_touches_nothing_else(shop):
    shop.define(part_size="1kb")
    shop.write(orders(20))
    shop.export()
    assert len(shop.files()) == 3
    others = dict.fromkeys(("eram/sales/20240613/notes.txt", "eram/sales/20240614/part_02.json.gz"), b"theirs")
    for name, content in others.items():
        (shop.outbox / "out" / name).parent.mkdir(exist_ok=True)
        (shop.outbox / "out" / name).write_bytes(content)
    before = shop.files()

    shop.write(orders(12) + f"13,{DAY} 10:00,A,Mug,x,1\n")
    assert (shop.export().status, shop.files()) == ("failed", before)

    shop.write(orders(12))
    shop.export()
    assert set(shop.files()) == {PART(0), PART(1), *others}


def test_7_no_partner_sees_half_a_file(shop, monkeypatch):
    shop.define()
    shop.write(orders(3))
    shop.export()
    before = shop.files()

    def cut_short(source, target, *_):
        target.write(source.read(10))
        target.flush()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("shutil.copyfileobj", cut_short)
    shop.write(orders(4))
    assert (shop.export().status, shop.files()) == ("failed", before)


def test_7_two_feeds_cannot_share_paths(shop):
    shop.define()
    twin = definition()
    twin["connections"] = {"again": twin["connections"]["eram"] | {"destination": {"kind": "folder", "path": "./out/"}}}
    with pytest.raises(Refused, match="shop/eram/sales"):
        shop.apply(twin)


def test_8_delivered_means_verified(shop, monkeypatch):
    put = LocalFolder.put

    def put_and_spoil(store, file, *more):
        put(store, file, *more)
        path = shop.outbox / "out" / file.name
        path.write_bytes(path.read_bytes()[::-1])

    shop.define()
    shop.write(orders(3))
    with monkeypatch.context() as patch:
        patch.setattr(LocalFolder, "put", put_and_spoil)
        run = shop.export()
    assert (run.status, run.side, run.delivery.delivered_run) == ("failed", "destination", None)

    runs.retry(COMMAND_LINE, run)
    work_on(run)
    assert (run.status, run.results.get().files.get().verified, len(ids(shop))) == ("delivered", "checksum", 3)


@pytest.mark.parametrize(
    ("policy", "status", "files"), [("hold", "held", 0), ("skip", "skipped", 0), ("send", "delivered", 1)]
)
def test_9_an_empty_day_follows_its_policy(shop, policy, status, files):
    shop.define(on_empty=policy)
    shop.write(HEADER)
    assert (shop.export().status, len(shop.files()), shop.records()) == (status, files, [])
    assert all(data.startswith(b"\x1f\x8b") for data in shop.files().values())  # an empty gzip, not an empty file


@pytest.mark.parametrize("feed", [{}, {"window": "all", "naming": "all.json"}, {"on_empty": "skip"}])
def test_9_what_has_shrunk_by_over_half_is_held_until_released(shop, feed):
    shop.define(**feed)
    for count, status in ((20, "delivered"), (10, "delivered"), (0, "held"), (4, "held")):
        shop.write(orders(count))
        run = shop.export()
        assert run.status == status
    assert len(ids(shop)) == 10

    runs.release(COMMAND_LINE, run)
    work_on(run)
    assert len(ids(shop)) == 4


def test_10_customers_are_sealed_off_from_each_other(shop):
    other = Shop(shop.home, "other")
    other.define(), shop.define()
    shop.write(orders(1))
    shop.go_live()
    operator = Actor("operator", Role.OPERATOR, other.customer.pk)
    feed = shop.feed
    with operator.scope():
        assert not Run.objects.exists()
        with pytest.raises(Forbidden):
            runs.export(operator, feed, DAY)
    with scope(), pytest.raises(ScopeError):
        Run.objects.exists()

    other.inbox.mkdir(parents=True)
    (other.inbox / "orders").symlink_to(shop.inbox / "orders")
    assert (other.export().status, other.files()) == ("failed", {})


@pytest.mark.parametrize(
    "overrides",
    [
        {"source": {"path": "../other/orders/*"}},
        {"source": {"path": "/etc/hostname"}},
        {"connection": {"destination": {"kind": "folder", "path": "../other"}}},
        {"naming": "../{date}.json"},
        {"naming": "{date.__class__}.json"},
        {"document": {"where": "(select count(*) from read_text('/etc/hostname')) > 0"}},
        {"document": {"where": "current_setting('home_directory') <> ''"}},
        {"document": {"where": "true) from inputs; select (true"}},
        {"document": {"where": "true), (false"}},
        {"document": {"where": "true) union select (true"}},
        {"document": {"where": "length(repeat(sku, 1000000000)) > 0"}},
        {"document": {"schema": {"$ref": "file:///etc/hostname"}}},
    ],
)
def test_10_settings_cannot_reach_the_host(shop, overrides):
    with pytest.raises(Refused):
        shop.define(**overrides)


def test_10_secrets_are_encrypted_and_loopback_is_refused_unless_allowed(shop, minio, settings):
    bucket = minio.new_bucket()
    shop.define(connection={"destination": minio.destination(bucket)})
    shop.write(orders(1))
    allowed, settings.ALLOWED_NETWORKS = settings.ALLOWED_NETWORKS, ()
    run = shop.export()
    assert (run.status, minio.files(bucket)) == ("failed", {}) and "FEEDPORT_ALLOWED_NETWORKS" in run.fix

    settings.ALLOWED_NETWORKS = allowed
    assert shop.export().status == "delivered"
    stored = everything_stored()
    assert bucket in stored and minio.secret not in stored + dump_definition(COMMAND_LINE, shop.customer)
