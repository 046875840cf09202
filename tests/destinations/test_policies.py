"""Generated S3 policies, applying them, and the evidence that going live needs."""

import json
import os
import re
import subprocess

import pytest
from botocore.exceptions import ClientError
from django.core.management import call_command

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring import stages
from feeds.actions.configuring.retire import bring_back, retire
from feeds.actions.destinations import policies
from feeds.base.errors import Refused
from feeds.base.host import Keyring
from feeds.destinations.policy import Audience
from feeds.destinations.s3 import S3
from feeds.destinations.s3.review import review
from tests.support.s3 import s3_error, user_with
from tests.support.servers import Minio, program
from tests.support.shop import Shop
from tests.support.stores import DAY_FOLDER, READER, checks_of, connect, failed

KEY = "arn:aws:kms:eu-west-1:444455556666:key/1234"
BUCKET = S3.parse({"kind": "s3", "bucket": "shop", "prefix": "out", "role_arn": "arn:aws:iam::444455556666:role/fp"})
AUDIENCE = Audience(READER, ["eram/"], "Ours")
GET = {
    "Effect": "Allow",
    "Principal": {"AWS": READER},
    "Action": ["s3:GetObject"],
    "Resource": ["arn:aws:s3:::shop/out/eram/*"],
}
LIST = GET | {"Action": ["s3:ListBucket"], "Resource": ["arn:aws:s3:::shop"]}
LIST["Condition"] = {"StringLike": {"s3:prefix": ["out/eram/*"]}}


def policy_of(minio, bucket):
    return json.loads(minio.client().get_bucket_policy(Bucket=bucket)["Policy"])["Statement"]


def bucket_with_policy(minio, **statement):
    bucket = minio.new_bucket()
    theirs = {"Sid": "Theirs", "Effect": "Allow", "Principal": {"AWS": ["arn:aws:iam::999988887777:root"]}}
    theirs |= {"Action": ["s3:GetObject"], "Resource": [f"arn:aws:s3:::{bucket}/*"]} | statement
    minio.client().put_bucket_policy(Bucket=bucket, Policy=json.dumps({"Version": "2012-10-17", "Statement": [theirs]}))
    return bucket, theirs


def test_the_generated_statements_are_these():
    bucket, key, trust, writer = BUCKET.model_copy(update={"kms_key": KEY}).instructions(AUDIENCE, Keyring("id-1"))

    assert bucket.content["Statement"] == [{"Sid": "OursGet"} | GET, {"Sid": "OursList"} | LIST]
    assert key.content["Statement"] == [GET | {"Sid": "OursDecrypt", "Action": ["kms:Decrypt"], "Resource": ["*"]}]
    assert trust.content["Statement"][0]["Condition"] == {"StringEquals": {"sts:ExternalId": "id-1"}}
    assert writer.content["Statement"][-1]["Resource"] == [KEY]


def test_a_wildcard_is_neither_a_reader_nor_a_folder():
    with pytest.raises(Refused, match="not the ARN"):
        BUCKET.instructions(Audience("*", [""], "Ours"), Keyring())
    [get, _] = BUCKET.model_copy(update={"prefix": "*"}).instructions(AUDIENCE, Keyring())[0].content["Statement"]
    assert get["Resource"] == ["arn:aws:s3:::shop/${*}/eram/*"]


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        ("""echo '{"Statement": [{"Sid": "OursGet"}, {"Sid": "Theirs"}, {"Effect": "Deny"}]}'""", ["Theirs", None]),
        ("echo 'An error occurred (NoSuchBucketPolicy)' >&2; return 254", []),
        ("echo 'An error occurred (AccessDenied)' >&2; return 254", None),
    ],
)
def test_the_command_merges_and_never_overwrites_what_it_could_not_read(tmp_path, answer, kept):
    command = BUCKET.model_copy(update={"prefix": "it's $HOME"}).instructions(AUDIENCE, Keyring())[0].command
    aws = f'aws() {{ if [ "$2" = get-bucket-policy ]; then {answer}; else printf %s "${{@: -1}}" > put.json; fi; }}\n'
    env = {"PATH": os.path.dirname(program("jq"))}  # noqa: PTH120
    subprocess.run([program("bash"), "-c", aws + command], cwd=tmp_path, env=env, capture_output=True, check=False)

    if kept is None:
        assert not (tmp_path / "put.json").exists()
    else:
        statements = json.loads((tmp_path / "put.json").read_text())["Statement"]
        assert [one.get("Sid") for one in statements] == [*kept, "OursGet", "OursList"]
        assert statements[-2]["Resource"] == ["arn:aws:s3:::shop/it's ${$}HOME/eram/*"]


def test_the_writer_can_work_and_the_reader_can_get_and_list_and_nothing_else(shop, minio, tmp_path):
    bucket, part = minio.new_bucket(), f"ours/{DAY_FOLDER}/part_00.json.gz"
    destination = minio.destination(bucket) | {"prefix": "ours"}
    connect(shop, destination, reader=READER)
    for_reader, for_writer = (
        instruction.content["Statement"] for instruction in policies.instructions(COMMAND_LINE, shop.connection)
    )
    connect(shop, destination | user_with(minio, tmp_path, for_writer), reader=READER)
    assert failed(shop) == {} and "Clear unfinished uploads" not in checks_of(shop)
    assert shop.export().status == shop.export().status == "delivered"
    minio.client().put_object(Bucket=bucket, Key="ours/eram-other/secret", Body=b"1")

    reader = Minio(minio.url, *user_with(minio, tmp_path, for_reader).values()).client()

    assert [one["Key"] for one in reader.list_objects_v2(Bucket=bucket, Prefix="ours/eram/")["Contents"]] == [part]
    assert reader.get_object(Bucket=bucket, Key=part)["Body"].read() == minio.files(bucket)[part]
    for call, arguments in [
        (reader.get_object, {"Key": "ours/eram-other/secret"}),
        (reader.list_objects_v2, {}),
        (reader.list_objects_v2, {"Prefix": "ours/"}),
        (reader.list_objects_v2, {"Prefix": "ours/eram"}),
        (reader.put_object, {"Key": part, "Body": b""}),
        (reader.delete_object, {"Key": part}),
        (reader.get_bucket_policy, {}),
        (reader.delete_bucket, {}),
    ]:
        with pytest.raises(ClientError, match="AccessDenied"):
            call(Bucket=bucket, **arguments)


@pytest.mark.parametrize(
    ("statements", "outcomes"),
    [
        ([GET, LIST], {}),
        ([one | {"Principal": {"AWS": "111122223333"}} for one in (GET, LIST)], {}),
        (
            [
                GET,
                LIST,
                {**GET, "Effect": "Deny", "Principal": "*", "Condition": {"Bool": {"aws:SecureTransport": "false"}}},
            ],
            {},
        ),
        ([GET], {"The partner's access": "warning"}),
        ([GET, LIST, GET | {"Effect": "Deny", "Action": "s3:*"}], {"The partner's access": "warning"}),
        (
            [GET | {"Condition": {"IpAddress": {"aws:SourceIp": "192.0.2.0/24"}}}, LIST],
            {"The partner's access": "unchecked"},
        ),
        ([GET | {"Action": "s3:*"}, LIST], {"Least access": "warning"}),
        ([GET | {"Resource": "arn:aws:s3:::shop/*"}, LIST], {"Least access": "warning"}),
        ([GET, LIST | {"Condition": {}}], {"Least access": "warning"}),
        ([GET | {"Principal": "*"}, LIST], {"Closed to the public": "failed"}),
        (
            [GET, LIST, GET | {"Principal": "*", "Resource": "arn:aws:s3:::shop/logo.png"}],
            {"Closed to the public": "warning"},
        ),
    ],
)
def test_a_policy_is_judged_for_too_little_too_much_and_the_public(statements, outcomes):
    checks = review(BUCKET, {"Statement": statements}, AUDIENCE)
    found = {check.title: check.outcome for check in checks if check.outcome != "passed"}
    assert found == outcomes | {"The partner's side": "unchecked"}


def test_a_public_bucket_fails_even_if_its_policy_cannot_be_read(shop, minio, front):
    bucket, _ = bucket_with_policy(minio, Principal="*")
    front.intercept = lambda asked: "?policy" in asked.path and s3_error(403, "AccessDenied")
    connect(shop, front.destination(bucket))
    assert "with no credentials at all" in failed(shop)["Closed to the public"]


def test_the_difference_is_shown_and_only_that_is_applied(shop, sign_in, minio):
    bucket, theirs = bucket_with_policy(minio)
    connect(shop, minio.destination(bucket), reader=READER)
    staff, page = sign_in("staff"), f"/connections/{shop.connection.pk}/policy/"
    assert "put-bucket-policy" in staff.get(page).text
    shown = staff.get(f"{page}difference/").text
    assert READER in "".join(re.findall("<ins.*?</ins>", shown)) and "Theirs" in shown and "<del" not in shown

    assert "have changed since" in staff.post(f"{page}apply/", {"seen": "another"}, follow=True).text
    assert policy_of(minio, bucket) == [theirs]
    staff.post(f"{page}apply/", {"seen": re.search(r'name="seen" value="(\w+)"', shown)[1]})

    assert len(policy_of(minio, bucket)) == 3 and policy_of(minio, bucket)[0] == theirs
    assert "In place" in staff.get(f"{page}difference/").text
    assert checks_of(shop)["The partner's access"].outcome == "passed"


def test_retiring_removes_only_its_own_statements_and_bringing_back_returns_them(shop, minio):
    (bucket, _), other, earlier = bucket_with_policy(minio), Shop(shop.home, "other"), minio.new_bucket()
    for one, name in ((other, bucket), (shop, earlier), (shop, bucket)):
        connect(one, minio.destination(name) | {"prefix": one.slug}, reader=READER)
        call_command("policy", f"{one.slug}/eram", "--apply")
    whole = policy_of(minio, bucket)

    retire(COMMAND_LINE, shop.customer)
    assert len(whole) == 5 and policy_of(minio, bucket) == whole[:3]
    with pytest.raises(ClientError, match="NoSuchBucketPolicy"):
        policy_of(minio, earlier)

    bring_back(COMMAND_LINE, shop.customer)
    assert policy_of(minio, bucket) == whole


def test_a_policy_that_cannot_be_withdrawn_is_reported_and_can_be_tried_again(shop, sign_in, minio, front):
    bucket, theirs = bucket_with_policy(minio)
    connect(shop, front.destination(bucket), reader=READER)
    policies.apply_policy(COMMAND_LINE, shop.connection)
    front.intercept = lambda asked: asked.method == "PUT" and s3_error(403, "AccessDenied")
    staff = sign_in("staff")

    retire(COMMAND_LINE, shop.connection)
    assert "may still be able to read" in staff.get(f"/connections/{shop.connection.pk}/").text

    front.intercept = lambda _: None
    staff.post(f"/grants/{shop.connection.grants.get().pk}/withdraw/")
    assert policy_of(minio, bucket) == [theirs]


def access_item(shop):
    return next(item for item in stages.checklist(shop.connection) if item.title == "Connection tested")


def test_a_test_or_a_test_run_is_evidence_until_a_setting_or_a_secret_changes(shop, minio):
    destination = minio.destination(minio.new_bucket())
    connect(shop, destination)
    assert not access_item(shop).is_met
    call_command("check_access", "shop/eram")
    assert access_item(shop).is_met
    connect(shop, destination | {"secret_access_key": "another"})
    assert not access_item(shop).is_met

    connect(shop, destination | {"prefix": "new"})
    assert not access_item(shop).is_met
    shop.export()
    assert access_item(shop).is_met


def test_a_failed_test_blocks_going_live_though_a_first_run_works(shop, minio, front):
    front.intercept = lambda asked: asked.method == "DELETE" and s3_error(403, "AccessDenied")
    connect(shop, front.destination(minio.new_bucket()))
    with pytest.raises(SystemExit):
        call_command("check_access", "shop/eram")
    with pytest.raises(Refused, match="Allow s3:DeleteObject"):
        shop.go_live()


def test_applying_a_policy_tests_the_connection_again_by_any_door(shop, minio):
    connect(shop, minio.destination(minio.new_bucket()), reader=READER)
    policies.apply_policy(COMMAND_LINE, shop.connection)
    assert shop.connection.tests.get().has_proved_something
