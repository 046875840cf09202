"""The commands, as people type them."""

import gzip
import io
import json
import re
import subprocess
from datetime import timedelta
from unittest.mock import patch

import pytest
import time_machine
import yaml
from django.core.management import call_command
from django.utils import timezone

from feeds.actions.running.work import work
from feeds.actions.scheduling.tick import tick
from feeds.demo.fetcher import Fetcher
from feeds.demo.history import STAFF, carry_on
from feeds.models import Customer, Delivery, Version
from tests.support.shop import DAY, HEADER, definition, orders

FILE = yaml.safe_dump(definition(), sort_keys=False)
RECORD = {
    "order_id": "1",
    "created_at": "2024-06-13T10:00:00Z",
    "products": [{"name": "Mug", "sku": "A", "quantity": 1, "revenue": 1}],
}


@pytest.fixture
def command(shop):
    """A command inside the test's process, which is quicker. It gives the exit status and all that was printed."""

    def run(*arguments):
        output, status = io.StringIO(), 0
        try:
            call_command(*map(str, arguments), stdout=output, stderr=output)
        except SystemExit as stop:
            status = stop.code
        return status, output.getvalue()

    return run


@pytest.fixture
def apply(command, tmp_path):
    def run(text):
        (tmp_path / "shop.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return command("apply", tmp_path / "shop.yaml")

    return run


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Europe/London", "Europe/Londen", "Did you mean 'Europe/London'?"),
        ("partner: eram", "partner: erma", "Did you mean 'eram'?"),
        ("kind: folder", "kind: floppy", "no kind of destination 'floppy'"),
        ("price: decimal", "price: money", "'money' is not a column type"),
        ("source: orders", "source: order", "Did you mean 'orders'?"),
        ("type: sales", "type: sale", "Did you mean 'sales'?"),
        ("sql: quantity * price", "sql: quantity * * price", "cannot be read"),
        ("sql: quantity * price", "sql: sum(price)", "take: sum"),
        ("sku: sku", "sku:", "This is empty"),
        ("path: out", "path: ${NOT_SET}", "NOT_SET is not set"),
        ("path: out", "path: ${FEEDPORT_HOME}", "Feedport's own settings"),
        ("sku: sku", "name: sku", "appears twice"),
        ("customer: shop", "customer: ../shop", "cannot be a name"),
        ("path: out", "path: a: b", "not YAML"),
    ],
)
def test_a_bad_definition_names_its_line_and_changes_nothing(apply, old, new, words):
    status, output = apply(FILE.replace(old, new))
    line = FILE[: FILE.index(old)].count("\n") + 1
    assert status == 1 and f"shop.yaml, line {line}: " in output and words in output, output
    assert not Customer.objects.exists()


def test_a_misspelt_key_gets_a_suggestion(apply):
    assert "Did you mean 'documents'?" in apply(FILE.replace("documents:", "document:"))[1]


@pytest.mark.parametrize("text", ["", "- a", "just words", b"\xff\x00\x81", "a: &a [*a]", "[" * 5000])
def test_a_file_that_is_no_definition_gets_a_message(apply, text):
    status, output = apply(text)
    assert status == 1 and "shop.yaml" in output


def test_values_are_not_changed_by_yamls_own_guesses(apply, shop):
    constants = "a: {value: 007}\n            b: {value: no}\n            c: {value: 1.10}\n            order_id: order"
    apply(FILE.replace("order_id: order", constants).replace("documents:", "run_at: 17:30\n        documents:"))
    shop.write(orders(1))
    shop.export()
    assert [shop.records()[0][name] for name in "abc"] == ["007", "no", "1.10"]
    assert shop.feed.schedule.run_at == "17:30"


def test_what_dump_writes_applies_again_with_no_change(apply, command, shop, monkeypatch):
    keys = {"access_key_id": "planted-key", "secret_access_key": "planted-secret"}
    fields = {"order_id": "order", "a": {"value": "12"}, "b": {"value": 1e-07}, "c": {"value": "${HOME}"}}
    destination = {"kind": "s3", "bucket": "sales", "prefix": "${cost}", **keys}
    shop.define(connection={"destination": destination}, document={"fields": fields}, run_at="17:30")
    before = shop.connection.settings_with_secrets()

    _, text = command("dump", "shop")
    assert "planted" not in text
    for name, secret in keys.items():
        monkeypatch.setenv(f"SHOP_ERAM_{name.upper()}", secret)
    assert apply(text)[0] == 0
    assert (Version.objects.count(), shop.connection.settings_with_secrets()) == (1, before)


def test_apply_leaves_what_the_file_does_not_name(apply, shop):
    apply(FILE)
    assert apply("customer: shop\nname: The Shop\n")[0] == 0
    assert (shop.customer.name, shop.feed.version.number) == ("The Shop", 1)


def test_export_tells_its_outcome_by_its_status(command, shop):
    shop.define()
    export = ("export", "shop/eram/sales", "--date", DAY)
    shop.write(orders(2))
    assert (command(*export, "--dry-run")[0], shop.files(), Delivery.objects.count()) == (0, {}, 0)
    shop.write(orders(2) + f"3,{DAY} 10:00,A,Mug,\x1b[2Jx,1\n")
    status, output = command(*export)
    assert status == 1 and "orders/orders.csv, row 4: quantity" in output and "\x1b" not in output
    shop.write(HEADER)
    assert command(*export)[0] == 3
    assert (command(*export, "--release")[0], len(shop.files())) == (0, 1)
    shop.write(orders(2))
    assert command("export", "shop/eram/sales", "--from", DAY, "--to", "2024-06-14")[0] == 3
    assert len(shop.records()) == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["export", "shop/eram/sale"], "Did you mean 'sales'?"),
        (["export", "shop"], "CUSTOMER/CONNECTION/FEED"),
        (["export", "shop/eram/sales", "--date", "13/06/2024"], "YYYY-MM-DD"),
        (["export", "shop/eram/sales", "--from", DAY], "both --from and --to"),
        (["export", "shop/eram/sales", "--from", DAY, "--to", "2999-01-01"], "has not ended"),
        (["go_live", "shop/eram", "--confirmed-by", "support"], "No test run"),
        (["dump", "shops"], "Did you mean 'shop'?"),
        (["add_user", "a@shop.example", "--role", "viewer"], "belong to one customer"),
        (["validate", "absent.json", "--as", "eram/sales"], "absent.json cannot be read"),
        (["validate", "absent.json", "--as", "eram/sale"], "Did you mean 'sales'?"),
    ],
)
def test_a_bad_request_gets_a_message(command, shop, arguments, words):
    shop.define()
    status, output = command(*arguments)
    assert status == 1 and words in output and not Delivery.objects.exists(), output


def test_validate_checks_every_line_of_plain_and_gzipped_files(command, tmp_path):
    good, bad, schema = tmp_path / "good.json.gz", tmp_path / "bad.jsonl", tmp_path / "schema.json"
    line = json.dumps(RECORD)
    good.write_bytes(gzip.compress(f"{line}\r\n\r\n{line}".encode("utf-8-sig")))
    bad.write_text("\n".join([line, line.replace("06-13T", "13-06T"), line[:-1], line.replace(": 1}", ": NaN}")]))
    schema.write_text('{"required": ["order_id"]}')

    assert command("validate", good, "--as", "eram/sales")[0] == 0
    assert command("validate", good, "--schema", schema) == (0, f"{good}: all 2 records are valid\n")
    status, output = command("validate", good, bad, "--as", "eram/sales")
    assert status == 1 and re.findall(r"line (\d)", output) == ["3", "4", "2"]
    good.write_bytes(good.read_bytes()[:-9])
    assert command("validate", good, "--schema", schema)[0] == 1


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("FEEDPORT_ALLOWED_NETWORKS", "everything", "10.1.0.0/16"),
        ("DATABASE_URL", "mysql://user:planted@127.0.0.1/db", "PostgreSQL address"),
        ("DATABASE_URL", "postgres://user:planted@127.0.0.1:9/db", "FEEDPORT_ENCRYPTION_KEYS must be set"),
        ("FEEDPORT_HOME", "/dev/null/home", "Choose another folder"),
    ],
)
def test_a_bad_setting_gets_a_message(feedport, name, value, words):
    output = feedport("dump", "shop", status=1, **{name: value})
    assert name in output and words in output and "planted" not in output


def test_a_command_ends_well_when_its_reader_has_gone(feedport, capfd):
    (path := feedport.home / "shop.yaml").write_text(FILE)
    for arguments in (["apply", path], ["dump", "shop"]):
        with feedport.start("manage", *arguments, stdout=subprocess.PIPE) as process:
            process.stdout.close()
            assert process.wait() == 0
    assert "BrokenPipe" not in capfd.readouterr().err


def test_the_first_command_sets_up_an_empty_home_and_the_first_admin(feedport, tmp_path):
    output = feedport("add-user", "Ops@Example.com", "--role", "admin", FEEDPORT_HOME=str(tmp_path / "new"))
    assert re.search(r"ops@example.com with the password \S{16}", output)
    assert (tmp_path / "new/keys.json").stat().st_mode & 0o077 == 0


def test_the_demo_really_delivers_its_history_after_an_interrupted_start_and_carries_on(command, shop):
    with patch("feeds.actions.running.generation.generate_files", side_effect=KeyboardInterrupt):
        assert command("demo", "--no-serve", "--days", "4")[0] == 130
    status, output = command("demo", "--no-serve", "--days", "4")
    assert status == 0 and output.count("@demo.example") == 4
    assert {"delivered", "failed", "held"} <= set(Delivery.objects.values_list("status", flat=True))
    assert len(list((shop.home / "outbox/harbour").rglob("sales/*/part_00.json.gz"))) >= 4
    sent = {path.name.rpartition("_")[0] for path in (shop.home / "outbox/harbour/boxalino").iterdir()}
    assert {"doc_product_F", "doc_attribute_value_F", "doc_order_F", "doc_order_D"} <= sent

    failed = Delivery.objects.get(status="failed")
    with time_machine.travel(timezone.now() + timedelta(days=1)):
        carry_on(Fetcher(STAFF))
        tick()
        work()
    assert Delivery.objects.get(status="failed") == failed  # it is left for someone to re-export
    assert Delivery.objects.filter(status="held").count() == 1
    assert Delivery.objects.filter(status="ready").count() == 1
