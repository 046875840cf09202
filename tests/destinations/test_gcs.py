import base64
import json

import pytest

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring.retire import retire
from feeds.actions.destinations import policies
from feeds.actions.destinations.hosting import host_bucket, save_account
from feeds.base.errors import Failure, Invalid
from feeds.destinations.accounts import ACCOUNTS
from feeds.destinations.gcs import GCS
from tests.support.bigquery_jobs import refusal
from tests.support.gcs import WRITER, key_file
from tests.support.shop import Shop
from tests.support.stores import checks_of, connect, failed, opened, outgoing

READER = "eram@partner.iam.gserviceaccount.com"
OURS = "feedport@our-project.iam.gserviceaccount.com"


@pytest.fixture
def account(home, google):
    given = {"kind": "google", "project": "our-project", "endpoint_url": google.url, "principal": OURS}
    return save_account(
        COMMAND_LINE, "ours", ACCOUNTS.build(given | {"service_account_key": key_file(OURS)}), is_new=True
    )


@pytest.mark.parametrize(
    "key", ["{", "[]", key_file(type="external_account"), key_file(token_uri="http://127.0.0.1:9/token")], ids=range(4)
)
def test_only_a_service_accounts_own_key_file_is_taken(key):
    with pytest.raises(Invalid, match=r"service_account_key: .*key file") as raised:
        GCS.parse({"kind": "gcs", "bucket": "some-bucket", "service_account_key": key})
    assert "PRIVATE KEY" not in str(raised.value)


def test_an_upload_carries_its_crc32c(host, google):
    with opened(google.destination(google.new_bucket()), host) as store:
        store.put(outgoing("a.json", b"123456789"))
    assert base64.b64encode(bytes.fromhex("e3069283")) in google.asked[-1].body  # the standard's check value


def test_a_slow_upload_does_not_undo_a_newer_one(host, google):
    bucket = google.new_bucket()
    with opened(google.destination(bucket), host) as store:

        def overtake(asked):
            if b"slow" in asked.body:
                store.put(outgoing("a.json", b"newer"))

        google.intercept = overtake
        with pytest.raises(Failure, match="Something else wrote"):
            store.put(outgoing("a.json", b"slow"))
    assert google.files(bucket) == {"a.json": b"newer"}


@pytest.mark.parametrize("right", ["create", "get", "list", "delete"])
def test_each_missing_right_is_named(shop, google, right):
    google.denied.add(f"storage.objects.{right}")
    connect(shop, google.destination(google.new_bucket()))
    [text] = failed(shop).values()
    assert f"Grant storage.objects.{right}" in text


def test_an_expired_or_damaged_key_is_named(shop, google):
    google.disabled.add(WRITER)
    connect(shop, destination := google.destination(google.new_bucket()))
    assert "has expired or was deleted" in shop.export().fix
    connect(shop, destination | {"service_account_key": key_file(private_key="cut short")})
    assert "private key is damaged" in failed(shop)["Connect"]


def test_a_service_account_is_impersonated_for_one_customer_only(shop, google, account):
    destination = {"kind": "gcs", "bucket": google.new_bucket(), "endpoint_url": google.url, "impersonate": WRITER}
    connect(shop, destination)
    assert "Token Creator" in failed(shop)["Write"]
    assert OURS in policies.instructions(COMMAND_LINE, shop.connection)[0].command

    google.token_creators.add((OURS, WRITER))
    assert shop.export().status == "delivered" and google.asked[-1].who == WRITER
    with pytest.raises(Invalid, match="another customer's"):
        connect(Shop(shop.home, "other"), destination | {"prefix": "other"})


def test_the_binding_is_applied_beside_others_and_withdrawn_alone(shop, google):
    bucket, theirs = google.new_bucket(), {"role": "roles/storage.admin", "members": ["user:owner@shop.example"]}
    google.set_bindings(bucket, [theirs])
    connect(shop, google.destination(bucket), reader=READER)
    role, binding, writer = policies.instructions(COMMAND_LINE, shop.connection)
    assert role.content["includedPermissions"] == ["storage.objects.get", "storage.objects.list"]
    assert binding.content["role"] == "projects/shop-project/roles/feedportReader"
    assert binding.content["condition"]["expression"] == (
        f'resource.name == "projects/_/buckets/{bucket}"'
        f' || resource.name.startsWith("projects/_/buckets/{bucket}/objects/eram/")'
    )
    assert writer.content["members"] == [f"serviceAccount:{WRITER}"]
    assert "Too little" in checks_of(shop)["The partner's access"].detail

    policies.apply_policy(COMMAND_LINE, shop.connection)
    assert google.get(f"{bucket}/iam")["bindings"] == [binding.content, theirs]  # sorted by role
    assert checks_of(shop)["The partner's access"].outcome == "passed"
    assert not policies.propose(COMMAND_LINE, shop.connection).is_needed

    retire(COMMAND_LINE, shop.connection)
    assert google.get(f"{bucket}/iam")["bindings"] == [theirs]


def test_too_much_access_and_a_public_bucket_are_reported(shop, google):
    bucket = google.new_bucket()
    members = {"objectAdmin": f"serviceAccount:{READER}", "objectViewer": "allUsers"}
    google.set_bindings(bucket, [{"role": f"roles/storage.{role}", "members": [one]} for role, one in members.items()])
    connect(shop, google.destination(bucket), reader=READER)

    checks = checks_of(shop)

    assert checks["Closed to the public"].outcome == "failed"
    assert "roles/storage.objectAdmin on the whole bucket" in checks["Least access"].detail


def test_a_hosted_bucket_is_private_and_has_its_retention_and_reader(shop, google, account):
    connect(shop, {"kind": "folder", "path": "out"}, reader=READER)

    bucket = host_bucket(COMMAND_LINE, shop.connection, account).bucket

    [made] = [json.loads(asked.body) for asked in google.asked if asked.path.startswith("/storage/v1/b?")]
    assert made["lifecycle"]["rule"] == [{"action": {"type": "Delete"}, "condition": {"age": 90}}]
    assert made["iamConfiguration"]["publicAccessPrevention"] == "enforced"
    assert made["iamConfiguration"]["uniformBucketLevelAccess"]["enabled"]
    assert checks_of(shop)["The partner's access"].outcome == "passed"
    assert shop.export().status == "delivered" and len(google.files(bucket)) == 1


def test_the_hosts_identity_signs_once_an_admin_chooses_it(shop, google, tmp_path, monkeypatch):
    (tmp_path / "host.json").write_text(key_file(OURS, token_uri=f"{google.url}/token", project_id="our-project"))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "host.json"))
    google.token_creators.add((OURS, WRITER))
    connect(shop, {"kind": "gcs", "bucket": google.new_bucket(), "endpoint_url": google.url, "impersonate": WRITER})
    assert "no Google Cloud account" in failed(shop)["Connect"] and google.asked == []

    given = {"kind": "google", "project": "our-project", "endpoint_url": google.url, "principal": OURS}
    save_account(COMMAND_LINE, "ours", ACCOUNTS.build(given | {"use_host_identity": True}), is_new=True)

    assert failed(shop) == {}


@pytest.mark.parametrize(
    ("method", "reason", "words", "passes"),
    [("POST", "retentionPolicyNotMet", "retention policy", False), ("GET", "quotaExceeded", "quota", True)],
)
def test_a_403_that_is_no_missing_right_is_not_called_one(host, google, method, reason, words, passes):
    google.intercept = lambda asked: asked.method == method and refusal(403, reason, "Refused")
    with opened(google.destination(google.new_bucket()), host) as store, pytest.raises(Failure) as failure:
        store.put(outgoing("a.json", b"{}"))
    assert words in failure.value.fix and failure.value.retry == passes
