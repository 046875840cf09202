"""The least access that works on S3, for the partner and for Feedport."""

import json
import re
import shlex
from collections.abc import Iterator

from feeds.base.errors import Failure, Refused, Side
from feeds.base.host import Keyring
from feeds.base.settings import Json
from feeds.destinations.accounts import trusted_account
from feeds.destinations.policy import Audience, Instruction
from feeds.destinations.s3 import S3
from feeds.destinations.s3.account import PRINCIPAL, AwsAccount

VERSION = "2012-10-17"
# Takes a policy, and puts $ours in the place of its statements of the same ids.
MERGE = (
    "'.Version = $ours.Version | [$ours.Statement[].Sid] as $ids"
    " | .Statement = ([.Statement // []] | flatten | map(select(.Sid | IN($ids[]) | not))) + $ours.Statement'"
)


def instructions(settings: S3, audience: Audience, keyring: Keyring) -> Iterator[Instruction]:
    if audience.reader:
        yield _bucket_instruction(settings, audience)
        if settings.kms_key:
            yield _key_instruction(settings.kms_key, audience)
    if settings.role_arn:
        yield _trust_instruction(settings, settings.role_arn, keyring)
    if settings.role_arn or not settings.account:
        yield _writer_instruction(settings, audience)


def reader_of(audience: Audience) -> str:
    if not audience.reader or not re.fullmatch(PRINCIPAL, audience.reader, re.ASCII):
        fix = "Ask the partner for it. It looks like arn:aws:iam::111122223333:user/name."
        raise Refused("The connection's reader is not the ARN of an AWS user, role or account.", fix)
    return audience.reader


def bucket_arn(settings: S3) -> str:
    partitions = {"cn-": "aws-cn", "us-gov-": "aws-us-gov"}
    partition = next((name for start, name in partitions.items() if settings.region.startswith(start)), "aws")
    return f"arn:{partition}:s3:::{settings.bucket}"


def reader_statements(settings: S3, audience: Audience) -> list[Json]:
    get, listing = _on_files(settings, audience, ["s3:GetObject"])
    principal = {"Principal": {"AWS": reader_of(audience)}}
    return [
        {"Sid": f"{audience.label}Get", **principal, **get},
        {"Sid": f"{audience.label}List", **principal, **listing},
    ]


def _on_files(settings: S3, audience: Audience, actions: list[str]) -> list[Json]:
    """Listing is a right on the bucket, and the others are rights on its objects."""
    # In a policy, ${*} is a star that is no wildcard.
    patterns = [re.sub(r"[*?$]", r"${\g<0>}", settings.path_of(folder)) + "*" for folder in audience.folders]
    bucket = bucket_arn(settings)
    within = {} if "*" in patterns else {"Condition": {"StringLike": {"s3:prefix": patterns}}}
    return [_allow(actions, [f"{bucket}/{one}" for one in patterns]), _allow(["s3:ListBucket"], [bucket]) | within]


def _allow(actions: list[str], resources: list[str]) -> Json:
    return {"Effect": "Allow", "Action": actions, "Resource": resources}


def _quoted(document: Json) -> str:
    return shlex.quote(json.dumps(document))


def _bucket_instruction(settings: S3, audience: Audience) -> Instruction:
    document = {"Version": VERSION, "Statement": reader_statements(settings, audience)}
    endpoint = ["--endpoint-url", settings.endpoint_url] if settings.endpoint_url else []
    at = shlex.join(["--bucket", settings.bucket, "--region", settings.region, *endpoint])
    command = (
        f"now=$(aws s3api get-bucket-policy {at} --query Policy --output text 2>&1) ||\n"
        "  case $now in *NoSuchBucketPolicy*) now='{}';; *) echo \"$now\";; esac\n"
        f'new=$(printf %s "$now" | jq -e --argjson ours {_quoted(document)} {MERGE}) &&\n'
        f'  aws s3api put-bucket-policy {at} --policy "$new"'
    )
    note = "Lets the partner get and list its files, and nothing else. Add these statements to those that are there."
    return Instruction("Bucket policy for the partner", note, document, command, is_for_reader=True)


def _key_instruction(key: str, audience: Audience) -> Instruction:
    statement = {"Sid": f"{audience.label}Decrypt", "Principal": {"AWS": reader_of(audience)}}
    document = {"Version": VERSION, "Statement": [statement | _allow(["kms:Decrypt"], ["*"])]}
    at = shlex.join(["--key-id", key, "--region", key.split(":")[3], "--policy-name", "default"])
    command = (
        f"new=$(aws kms get-key-policy {at} --query Policy --output text |\n"
        f"  jq -e --argjson ours {_quoted(document)} {MERGE}) &&\n"
        f'  aws kms put-key-policy {at} --policy "$new"'
    )
    note = "Add this to the key's policy. The partner's own IAM policy must allow kms:Decrypt on the key too."
    return Instruction("KMS key statement for the partner", note, document, command, is_for_reader=True)


def trust_policy(principal: str, external_id: str) -> Json:
    statement = {"Effect": "Allow", "Principal": {"AWS": principal}, "Action": "sts:AssumeRole"}
    return {
        "Version": VERSION,
        "Statement": [statement | {"Condition": {"StringEquals": {"sts:ExternalId": external_id}}}],
    }


def _trust_instruction(settings: S3, role: str, keyring: Keyring) -> Instruction:
    note = "Lets Feedport assume the role, for this customer alone. The command replaces the role's trust policy."
    principal = "ARN_OF_THE_KEYS_USER"
    if not settings.access_key_id:
        try:
            principal = trusted_account(AwsAccount, keyring, settings.account, Side.DESTINATION).principal or ""
        except Failure as error:
            principal, note = "ARN_OF_FEEDPORT", str(error)
    document = trust_policy(principal, keyring.external_id)
    name = shlex.quote(role.rpartition("/")[2])
    command = f"aws iam update-assume-role-policy --role-name {name} --policy-document {_quoted(document)}"
    return Instruction("Trust policy of the role", note, document, command)


def _writer_instruction(settings: S3, audience: Audience) -> Instruction:
    actions = ["s3:PutObject", "s3:GetObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]
    statements = _on_files(settings, audience, actions + ["s3:PutObjectAcl"] * (settings.acl != "none"))
    statements.append(_allow(["s3:ListBucketMultipartUploads", "s3:GetBucketPolicy"], [bucket_arn(settings)]))
    if settings.kms_key:
        statements.append(_allow(["kms:GenerateDataKey", "kms:Decrypt"], [settings.kms_key]))
    document = {"Version": VERSION, "Statement": statements}
    whose = "put-user-policy --user-name NAME_OF_THE_KEYS_USER"
    if settings.role_arn:
        whose = f"put-role-policy --role-name {shlex.quote(settings.role_arn.rpartition('/')[2])}"
    command = f"aws iam {whose} --policy-name {audience.label} --policy-document {_quoted(document)}"
    note = (
        "Lets Feedport write, verify and replace the files, and read the bucket's policy to check it. "
        "Add s3:PutBucketPolicy only if Feedport should apply the partner's policy itself."
    )
    return Instruction("IAM policy for Feedport", note, document, command)
