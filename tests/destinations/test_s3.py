"""S3 through whole runs: stale parts, faults in long uploads, roles, ACLs and regions."""

import gzip
import hashlib
import io
import random
from dataclasses import replace

import pytest

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.alerts.raising import raise_alerts
from feeds.actions.deliveries import runs
from feeds.actions.running.work import work_on
from feeds.base.errors import Failure, Invalid
from feeds.base.host import Keyring
from feeds.destinations.base import Outgoing, Verdict
from feeds.destinations.s3 import S3
from feeds.destinations.s3 import store as s3_store
from feeds.models import Alert, AuditEntry, Event, File
from tests.support import servers
from tests.support.s3 import s3_error, user_with
from tests.support.shop import orders, parse_lines
from tests.support.stores import DAY_FOLDER, checks_of, connect, failed, opened, outgoing
from tests.support.web import Reply

ROLE = "arn:aws:iam::111122223333:role/feedport"
LARGE = outgoing("large.json", random.Random(2).randbytes(11 * 2**20))


def allow(bucket, *actions):
    on_files = [f"s3:{action}Object" for action in actions if action != "List"]
    listing = {"Action": "s3:ListBucket", "Resource": f"arn:aws:s3:::{bucket}"}
    listing["Condition"] = {"StringLike": {"s3:prefix": "eram/*"}}
    statements = [{"Action": on_files, "Resource": f"arn:aws:s3:::{bucket}/eram/*"}] + [listing] * ("List" in actions)
    return [{"Effect": "Allow"} | statement for statement in statements]


def shrink_and_release(shop):
    shop.write(orders(2))
    run = shop.export()
    assert run.status == "held"
    runs.release(COMMAND_LINE, run)
    run.refresh_from_db()
    work_on(run)
    return run


def test_a_smaller_re_export_leaves_no_stale_parts(shop, minio):
    bucket = minio.new_bucket()
    connect(shop, minio.destination(bucket), 20, part_size="1KB")
    shop.export()
    assert len(minio.files(bucket)) == 3
    minio.client().put_object(Bucket=bucket, Key=f"{DAY_FOLDER}/notes.txt", Body=b"someone else's")

    assert shrink_and_release(shop).status == "delivered"

    assert list(minio.files(bucket)) == [f"{DAY_FOLDER}/notes.txt", f"{DAY_FOLDER}/part_00.json.gz"]


def test_stale_parts_that_may_not_be_deleted_are_named(shop, minio, tmp_path):
    bucket = minio.new_bucket()
    keys = user_with(minio, tmp_path, allow(bucket, "Put", "Get", "List"))
    connect(shop, minio.destination(bucket) | keys, 20, part_size="1KB")
    shop.export()

    run = shrink_and_release(shop)

    assert run.delivery.status == "partly_replaced" and "s3:DeleteObject" in run.fix
    assert f"{DAY_FOLDER}/part_01.json.gz, {DAY_FOLDER}/part_02.json.gz" in run.message


@pytest.mark.parametrize("ending", [".json.gz", ".jsonl"])
@pytest.mark.parametrize("kind", ["s3", "gcs"])
def test_a_name_tells_the_truth_about_gzip(shop, request, kind, ending):
    server = request.getfixturevalue("minio" if kind == "s3" else "google")
    bucket = server.new_bucket()
    connect(shop, server.destination(bucket), naming="day-{date}-{part}" + ending)
    shop.export()

    [(name, content)] = server.files(bucket).items()
    stored = server.client().head_object(Bucket=bucket, Key=name) if kind == "s3" else server.get(f"{bucket}/o/{name}")
    stored = {key.lower(): value for key, value in stored.items()}
    assert not stored.get("contentencoding")
    assert stored["contenttype"] == ("application/gzip" if ending == ".json.gz" else "application/x-ndjson")
    assert (gzip.decompress(content) if ending == ".json.gz" else content).startswith(b'{"order_id"')
    assert (hashlib.sha256(content).hexdigest(), "checksum") == File.objects.values_list("sha256", "verified").get()


@pytest.mark.parametrize(
    ("missing", "title", "right", "consequence"),
    [
        ("Put", "Write", "s3:PutObject", "No file can be delivered"),
        ("Get", "Verify", "s3:GetObject", "could be confirmed"),
        ("List", "List", "s3:ListBucket", "stale parts"),
        ("Delete", "Delete", "s3:DeleteObject", "leave stale parts"),
    ],
)
def test_the_connection_test_names_each_missing_right(shop, minio, tmp_path, missing, title, right, consequence):
    bucket = minio.new_bucket()
    keys = user_with(minio, tmp_path, allow(bucket, *{"Put", "Get", "List", "Delete"} - {missing}))
    connect(shop, minio.destination(bucket) | keys)

    [(found, text)] = failed(shop).items()

    assert found == title and f"Allow {right}" in text and consequence in text


def test_the_connection_test_asks_for_no_more_than_the_prefix(shop, minio, tmp_path):
    bucket = minio.new_bucket()
    keys = user_with(minio, tmp_path, allow(bucket, "Put", "Get", "List", "Delete"))
    connect(shop, minio.destination(bucket) | keys)

    checks = checks_of(shop)

    assert {checks[title].outcome for title in ("Write", "Verify", "List", "Replace", "Delete")} == {"passed"}
    assert "failed" not in [check.outcome for check in checks.values()] and minio.files(bucket) == {}
    assert checks["The partner's access"].outcome == "unchecked"
    assert "s3:GetBucketPolicy" in checks["The partner's access"].detail


@pytest.mark.parametrize(
    ("change", "fix"),
    [
        ({"bucket": "not-there"}, "Check the bucket's name"),
        ({"access_key_id": "revoked-key"}, "wrong, expired or revoked"),
        ({"secret_access_key": "mistyped"}, "Check the secret access key"),
        ({"access_key_id": "two\nlines"}, "Enter it again"),
    ],
)
def test_wrong_settings_are_named(shop, minio, change, fix):
    connect(shop, minio.destination(minio.new_bucket()) | change)
    assert fix in " ".join(failed(shop).values())


def test_a_wrong_region_is_named_with_the_right_one(shop, tmp_path):
    with servers.minio_server(tmp_path, MINIO_SITE_REGION="eu-west-2") as minio:
        bucket = minio.new_bucket()
        connect(shop, minio.destination(bucket) | {"region": "eu-central-1"})
        assert "Set the region to eu-west-2" in failed(shop)["Region"]
        connect(shop, minio.destination(bucket) | {"region": "eu-west-2"})
        assert checks_of(shop)["Region"].outcome == "passed"


@pytest.mark.parametrize(
    ("demanded", "other"), [("bucket-owner-full-control", "none"), ("none", "bucket-owner-full-control")]
)
def test_a_bucket_may_demand_an_acl_or_refuse_all(shop, minio, front, demanded, other):
    refusal = s3_error(400, "AccessControlListNotSupported") if demanded == "none" else s3_error(403, "AccessDenied")
    front.intercept = lambda asked: (
        asked.method == "PUT" and asked.headers.get("x-amz-acl", "none") != demanded and refusal
    )
    destination = front.destination(minio.new_bucket())

    connect(shop, destination | {"acl": other})
    assert f"`acl: {demanded}`" in shop.export().fix
    connect(shop, destination | {"acl": demanded})
    assert shop.export().status == "delivered"


def test_the_expected_owner_and_encryption_go_with_the_requests(host, minio, front):
    front.intercept = lambda asked: asked.method == "PUT" and Reply()
    settings = front.destination(minio.new_bucket()) | {"expected_owner": "011122223333", "encryption": "sse-s3"}
    with opened(settings, host) as store:
        store.put(outgoing("a.json", b"{}"))
        store.verify(outgoing("a.json", b"{}"))
        store.delete(["a.json"])

    assert {asked.headers["x-amz-expected-bucket-owner"] for asked in front.asked} == {"011122223333"}
    assert [asked.headers["x-amz-server-side-encryption"] for asked in front.asked if asked.body] == ["AES256"]


def test_an_error_inside_a_200_is_never_delivered_and_leaves_no_upload(shop, minio, front, monkeypatch):
    monkeypatch.setattr(s3_store, "LARGEST_SINGLE_UPLOAD", 0)
    front.intercept = lambda asked: (
        asked.method == "POST" and "uploadId" in asked.path and s3_error(200, "InternalError")
    )
    bucket = minio.new_bucket()
    connect(shop, front.destination(bucket))

    run = shop.export()

    assert run.status == "failed" and "InternalError" in run.message
    assert minio.files(bucket) == {} and "Uploads" not in minio.client().list_multipart_uploads(Bucket=bucket)


def test_the_next_upload_aborts_a_killed_one(host, minio, in_pieces):
    bucket, client = minio.new_bucket(), minio.client()
    for key in (LARGE.name, f"{LARGE.name}.theirs"):
        client.create_multipart_upload(Bucket=bucket, Key=key)

    with opened(minio.destination(bucket), host) as store:
        store.put(LARGE)

    assert [one["Key"] for one in client.list_multipart_uploads(Bucket=bucket)["Uploads"]] == ["large.json.theirs"]


def test_the_largest_file_that_s3_takes_stays_within_its_limits():
    for size in (5 * 2**30 + 1, 5 * 2**40):
        piece = s3_store._piece_size(Outgoing("huge", size, "", io.BytesIO))
        assert size > s3_store.LARGEST_SINGLE_UPLOAD and 5 * 2**20 <= piece <= 5 * 2**30 and size / piece <= 10_000


@pytest.mark.parametrize("is_there", [False, True])
@pytest.mark.parametrize("file", [outgoing(LARGE.name, b"slow"), LARGE], ids=["whole", "in pieces"])
def test_a_slow_upload_does_not_undo_a_newer_one(host, minio, front, in_pieces, file, is_there):
    bucket, client = minio.new_bucket(), minio.client()
    if is_there:
        client.put_object(Bucket=bucket, Key=file.name, Body=b"old")
    front.intercept = lambda asked: (
        asked.method == "PUT" and not client.put_object(Bucket=bucket, Key=file.name, Body=b"newer")
    )

    with opened(front.destination(bucket), host) as store, pytest.raises(Failure, match="Something else wrote"):
        store.put(file)

    assert minio.files(bucket) == {file.name: b"newer"}


def test_a_store_without_conditional_writes_still_works(host, minio, front):
    front.intercept = lambda asked: "If-None-Match" in asked.headers and s3_error(501, "NotImplemented")
    with opened(front.destination(minio.new_bucket()), host) as store:
        store.put(file := outgoing("a.json", b"{}"))
        assert store.verify(file) == Verdict.SAME


def test_a_role_is_assumed_with_the_customers_own_external_id(shop, minio, front):
    bucket = minio.new_bucket()
    connect(shop, front.destination(bucket) | {"role_arn": ROLE})
    external_id = str(shop.customer.external_id)
    assert f"with the ExternalId {external_id}" in failed(shop)["Connect"]

    front.trusts = lambda given: given == external_id
    assert shop.export().status == "delivered"
    assert all(asked.headers["X-Amz-Security-Token"] for asked in front.asked if asked.method == "PUT")


@pytest.mark.parametrize("trusts", [lambda _: True, bool], ids=["asks for none", "takes any"])
def test_a_role_that_works_without_the_external_id_is_refused(shop, minio, front, trusts):
    front.trusts, bucket = trusts, minio.new_bucket()
    connect(shop, front.destination(bucket) | {"role_arn": ROLE})

    run = shop.export()

    assert "works without this customer's ExternalId" in run.message and minio.files(bucket) == {}


def test_credentials_that_expire_in_a_long_upload_are_renewed(host, minio, front, in_pieces, monkeypatch):
    monkeypatch.setattr(s3_store, "PARALLEL_PIECES", 1)
    front.trusts = lambda given: given == "ours"
    front.intercept = lambda asked: (
        "partNumber=1" in asked.path and front.expired.add(asked.headers["X-Amz-Security-Token"])
    )
    settings = front.destination(minio.new_bucket()) | {"role_arn": ROLE}

    with opened(settings, replace(host, keyring=Keyring("ours"))) as store:
        store.put(LARGE)
        assert store.verify(LARGE) == Verdict.SAME

    assert front.assumed == 2


def test_a_revoked_key_stops_with_one_alert_and_no_secret_and_can_be_mended(shop, minio, front, caplog):
    bucket = minio.new_bucket()
    connect(shop, front.destination(bucket))
    shop.go_live()
    connect(shop, front.destination(bucket) | {"access_key_id": "the-revoked-key", "secret_access_key": "its-secret"})

    run = shop.export()
    raise_alerts(), raise_alerts()

    assert (run.status, run.attempts) == ("failed", 1) and "expired or revoked" in run.fix
    assert list(Alert.objects.filter(delivery=run.delivery).values_list("kind", flat=True)) == ["failed"]
    written = f"{caplog.text} {run.message} {[list(model.objects.values()) for model in (Event, AuditEntry, Alert)]}"
    assert "the-revoked-key" not in written and "its-secret" not in written

    connect(shop, front.destination(bucket), 4)
    assert shop.export().status == "delivered"
    assert len(parse_lines(*minio.files(bucket).values())) == 4


def test_the_hosts_own_identity_is_never_a_fallback(shop, minio, front):
    with pytest.raises(Invalid, match="Give `access_key_id`"):
        S3.parse({"kind": "s3", "bucket": "some-bucket"})
    connect(shop, {"kind": "s3", "bucket": minio.new_bucket(), "endpoint_url": front.url, "role_arn": ROLE})

    assert "no AWS account for customers to trust" in failed(shop)["Connect"] and front.asked == []


def test_a_file_that_the_partner_takes_from_a_bucket_at_once_is_sent_once(shop, minio, front):
    bucket = minio.new_bucket()

    def take(asked):
        if asked.method == "HEAD":
            minio.client().delete_object(Bucket=bucket, Key=f"{DAY_FOLDER}/part_00.json.gz")

    front.intercept = take
    connect(shop, front.destination(bucket))
    assert "is missing at the destination" in shop.export().message
    connect(shop, front.destination(bucket) | {"files_stay": False})
    assert shop.export().status == "delivered"


KEY = "arn:aws:kms:eu-west-1:444455556666:"


def test_a_kms_alias_is_refused_since_no_policy_can_name_one():
    with pytest.raises(Invalid, match="not an alias"):
        S3.parse({"kind": "s3", "bucket": "bucket", "account": "ours", "kms_key": KEY + "alias/aws/s3"})


def test_throttling_by_kms_passes_and_a_missing_decrypt_is_named(host, minio, front):
    settings, file = front.destination(minio.new_bucket()) | {"kms_key": KEY + "key/1"}, outgoing("a.json", b"{}")
    with opened(settings, host) as store:
        store.put(file)
        front.intercept = lambda asked: asked.method == "HEAD" and Reply(403)
        with pytest.raises(Failure, match="kms:Decrypt"):
            store.verify(file)
        front.intercept = lambda asked: asked.method == "PUT" and s3_error(400, "KMS.ThrottlingException")
        with pytest.raises(Failure, match="limiting requests") as failure:
            store.put(file)
    assert failure.value.retry
