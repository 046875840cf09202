import json
import shutil
import zipfile
from io import BytesIO

import pytest
from allauth.mfa.models import Authenticator
from django.apps import apps
from django.core.management import call_command

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.upkeep.backup import LEFT_OUT, back_up, restore_backup
from feeds.actions.upkeep.keys import rotate_keys
from feeds.base.errors import Refused
from feeds.management.processes import in_home
from feeds.models import AuditEntry, Customer
from feeds.models.fields import decrypt, encrypt
from tests.portal.examples import make_examples
from tests.support.command import Feedport
from tests.support.servers import ROOT
from tests.support.shop import DAY, definition, orders, parse_lines

OLD, NEW = "o" * 40, "n" * 40
S3 = {"kind": "s3", "bucket": "bucket", "access_key_id": "the-id", "secret_access_key": "the-secret"}


def test_rotation_finds_secrets_in_any_column(shop, settings, sign_in):
    settings.ENCRYPTION_KEYS = [OLD]
    shop.define(connection={"destination": S3})
    factor = Authenticator.objects.create(user=sign_in("admin").user, type="totp", data={"secret": encrypt("123")})

    settings.ENCRYPTION_KEYS = [NEW, OLD]
    rotation = rotate_keys(COMMAND_LINE)
    settings.ENCRYPTION_KEYS = [NEW]

    factor.refresh_from_db()
    assert not rotation.unreadable and decrypt(factor.data["secret"]) == "123"
    assert "the-secret" in shop.connection.settings_with_secrets().secrets().values()


def test_rotation_keeps_and_names_what_no_key_opens(shop, settings):
    settings.ENCRYPTION_KEYS = [OLD]
    shop.define(connection={"destination": S3})

    settings.ENCRYPTION_KEYS = [NEW]
    assert any("Credential.encrypted" in place for place in rotate_keys(COMMAND_LINE).unreadable)

    settings.ENCRYPTION_KEYS = [OLD]
    assert "the-secret" in shop.connection.settings_with_secrets().secrets().values()


def test_a_generated_key_is_not_replaced_under_a_running_feedport(home, capsys):
    with in_home(), pytest.raises(SystemExit):
        call_command("rotate_key")
    assert "Stop it first" in capsys.readouterr().err


@pytest.mark.parametrize("source", ["sqlite", "postgres"])
def test_a_backup_restores_into_an_empty_home_and_delivers(feedport, minio, tmp_path, source, request):
    restored, bucket, backup = Feedport(tmp_path / "empty"), minio.new_bucket(), tmp_path / "backup.zip"
    if source == "postgres":
        feedport.use_servers(request.getfixturevalue("postgres").new_database())
        restored.use_servers(request.getfixturevalue("postgres").new_database())
    feedport.write(orders(2))
    feedport.write(orders(3, "2024-06-14", first=10), "orders/next.csv")
    feedport.apply(definition(connection={"destination": minio.destination(bucket)}))
    feedport("export", "shop/eram/sales", "--date", DAY)
    if source == "sqlite":
        before = (feedport.home / "keys.json").read_text()
        feedport("rotate-key")
        assert json.loads(before)["FEEDPORT_ENCRYPTION_KEYS"][0] not in (feedport.home / "keys.json").read_text()

    feedport("backup", backup)
    restored("restore", backup)
    restored("export", "shop/eram/sales", "--date", "2024-06-14")

    assert [len(parse_lines(sent)) for sent in minio.files(bucket).values()] == [2, 3]
    with zipfile.ZipFile(backup) as opened:
        assert not any(minio.secret.encode() in opened.read(name) for name in opened.namelist())


def every_row():
    models = [model for model in apps.get_models() if model._meta.app_label not in LEFT_OUT and model != AuditEntry]
    return {model: list(model._base_manager.order_by("pk").values()) for model in models}


@pytest.fixture
def backup(shop, tmp_path):
    make_examples(shop)
    shop.define(connection={"destination": S3})
    with (tmp_path / "backup.zip").open("wb") as file:
        back_up(COMMAND_LINE, file)
    return tmp_path / "backup.zip"


def empty(settings, home):
    call_command("flush", interactive=False, verbosity=0)
    settings.HOME = home


def test_every_row_and_file_comes_back_as_it_was(shop, backup, settings, tmp_path):
    def files(home):
        paths = [path for folder in ("archive", "inbox", "outbox") for path in (home / folder).rglob("*")]
        return {path.relative_to(home): path.read_bytes() for path in paths if path.is_file()}

    before = every_row()
    with pytest.raises(Refused, match="already"):
        restore_backup(COMMAND_LINE, backup)
    empty(settings, tmp_path / "new")

    restore_backup(COMMAND_LINE, backup)

    assert every_row() == before
    assert files(settings.HOME) == files(shop.home)


def test_a_backup_that_cannot_be_used_is_refused_whole(backup, settings, tmp_path):
    empty(settings, tmp_path / "new")
    whole, later = backup.read_bytes(), BytesIO()
    with zipfile.ZipFile(later, "w") as opened:
        opened.writestr("manifest.json", '{"format": 2}')
    with zipfile.ZipFile(backup) as opened:
        rows = opened.getinfo("rows.jsonl")
    middle = rows.header_offset + rows.compress_size // 2
    damaged = whole[:middle] + b"damage" + whole[middle + 6 :]

    for content, words in [(whole[:-100], "damaged"), (damaged, "damaged"), (later.getvalue(), "newer release")]:
        backup.write_bytes(content)
        with pytest.raises(Refused, match=words):
            restore_backup(COMMAND_LINE, backup)
    backup.write_bytes(whole)
    settings.ENCRYPTION_KEYS = [NEW]
    with pytest.raises(Refused, match="a key that is not here"):
        restore_backup(COMMAND_LINE, backup)
    assert not Customer.objects.exists()


def rewrite(backup, migration, change_row=lambda row: row):
    """Make it the backup of a release with one more migration."""
    with zipfile.ZipFile(backup) as opened:
        members = {name: opened.read(name) for name in opened.namelist()}
    manifest = json.loads(members["manifest.json"])
    manifest["migrations"].append(migration)
    members["manifest.json"] = json.dumps(manifest)
    members["rows.jsonl"] = "\n".join(json.dumps(change_row(row)) for row in rows_in(backup))
    with zipfile.ZipFile(backup, "w") as opened:
        for name, content in members.items():
            opened.writestr(name, content)


def rows_in(backup):
    with zipfile.ZipFile(backup) as opened:
        return [json.loads(line) for line in opened.read("rows.jsonl").splitlines()]


def test_a_backup_of_a_newer_release_is_refused(backup, settings, tmp_path):
    empty(settings, tmp_path / "new")
    rewrite(backup, "feeds.9000_yet_to_come")

    with pytest.raises(Refused, match="newer release"):
        restore_backup(COMMAND_LINE, backup)
    assert not Customer.objects.exists() and not (settings.HOME / "archive").exists()


EARLIER = """
from django.db import migrations

class Migration(migrations.Migration):
    dependencies = [("feeds", "{last}")]
    operations = [migrations.RenameField("customer", "name", "title")]
"""
LATER = """
import os
from django.db import migrations

def shout(apps, editor):
    for customer in apps.get_model("feeds", "Customer").objects.all():
        assert "STUMBLE" not in os.environ, "It stumbled."
        customer.name = customer.name.upper()
        customer.save()

class Migration(migrations.Migration):
    dependencies = [("feeds", "9000_earlier")]
    operations = [migrations.RenameField("customer", "title", "name"), migrations.RunPython(shout)]
"""


@pytest.fixture(params=["sqlite", "postgres"])
def later_release(request, settings, backup, tmp_path):
    """In the release before it, a customer's name was a `title`. The change cannot be undone."""
    folder = shutil.copytree(ROOT / "feeds/migrations", tmp_path / "release/later_migrations")
    (folder / "9000_earlier.py").write_text(EARLIER.format(last=max(folder.glob("0*.py")).stem))
    (folder / "9001_later.py").write_text(LATER)
    (folder.parent / "later_settings.py").write_text(
        "from portal.settings import *\nMIGRATION_MODULES = {'feeds': 'later_migrations'}"
    )
    later = Feedport(tmp_path / "later")
    if request.param == "postgres":
        later.use_servers(request.getfixturevalue("postgres").new_database())
    later.env |= {
        "PYTHONPATH": str(folder.parent),
        "DJANGO_SETTINGS_MODULE": "later_settings",
        "FEEDPORT_ENCRYPTION_KEYS": settings.ENCRYPTION_KEYS[0],
    }
    return later


def test_a_backup_of_an_earlier_release_is_brought_forward(backup, later_release, tmp_path):
    def as_it_was(row):
        if row["model"] == "feeds.customer":
            row["fields"]["title"] = row["fields"].pop("name")
        return row

    expected = rows_in(backup)
    for customer in (row["fields"] for row in expected if row["model"] == "feeds.customer"):
        assert customer["name"] != customer["name"].upper()
        customer["name"] = customer["name"].upper()
    rewrite(backup, "feeds.9000_earlier", as_it_was)

    assert "It stumbled" in later_release("restore", backup, status=1, STUMBLE="yes")
    later_release("restore", backup)

    later_release("backup", tmp_path / "again.zip")
    restored = rows_in(tmp_path / "again.zip")
    assert [row for row in expected if row not in restored] == []
    assert [row["model"] for row in restored if row not in expected] == ["feeds.auditentry"]
