"""Reads a bucket policy as S3 would, as far as the policy alone can tell."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from feeds.base.checks import Check, Outcome
from feeds.base.settings import Json
from feeds.destinations.policy import PRIVATE, READER, Audience
from feeds.destinations.s3 import S3
from feeds.destinations.s3.instructions import bucket_arn, reader_of

GET, LIST = "s3:GetObject", "s3:ListBucket"
ANY_FILE = "any/file"
ANYONE = "*"
APPLY = "Apply the generated policy."


def statements_of(document: Json) -> list[Json]:
    return _many(document.get("Statement"))


def review(settings: S3, document: Json, audience: Audience) -> Iterator[Check]:
    bucket, statements = bucket_arn(settings), statements_of(document)
    folders = [settings.path_of(folder) for folder in audience.folders]
    needs = [(GET, f"{bucket}/{folder}{ANY_FILE}", folder) for folder in folders]
    needs += [(LIST, bucket, folder) for folder in folders]
    yield _review_public(statements, needs)
    if not audience.reader:
        yield Check(READER, Outcome.UNCHECKED, "The connection names no reader.", "Enter the partner's ARN.")
        return
    reader = reader_of(audience)
    answers = {need: _allows(statements, reader, *need) for need in needs}
    if lacking := sorted({action for (action, _, _), answer in answers.items() if answer is False}):
        detail = f"Too little: the bucket's policy does not give {reader} {' or '.join(lacking)} on the files."
        yield Check(READER, Outcome.WARNING, detail, f"{APPLY} Only a reader in the bucket's account can do without.")
    elif None in answers.values():
        detail = "It depends on conditions in the policy that Feedport cannot judge."
        yield Check(READER, Outcome.UNCHECKED, detail, "Ask the partner to fetch a test file.")
    else:
        yield Check(READER, Outcome.PASSED, f"The bucket's policy lets {reader} get and list the files.")
    if extra := sorted(set(_excess(statements, reader, bucket, folders))):
        detail = f"Too much: the bucket's policy also gives the partner {', '.join(extra)}."
        yield Check("Least access", Outcome.WARNING, detail, "Remove that from the policy, unless it is meant.")
    detail = "The partner's own IAM policy must allow the same, and any KMS key too. Feedport cannot see those."
    yield Check("The partner's side", Outcome.UNCHECKED, detail, "Ask the partner to fetch a test file.")


def _review_public(statements: list[Json], needs: list[tuple[str, str, str]]) -> Check:
    fix = "Remove the statement whose principal is *, and turn on Block Public Access."
    writes = [("s3:PutObject", resource, folder) for action, resource, folder in needs if action == GET]
    if any(_allows(statements, ANYONE, *need) for need in needs + writes):
        return Check(PRIVATE, Outcome.FAILED, "The bucket is public: its policy lets anyone at these files.", fix)
    if any(one.get("Effect") == "Allow" and _names(one, ANYONE) for one in statements):
        return Check(PRIVATE, Outcome.WARNING, "The policy opens other files to anyone, or these on conditions.", fix)
    return Check(PRIVATE, Outcome.PASSED, "The bucket's policy grants nothing to the public.")


def _allows(statements: list[Json], who: str, action: str, resource: str, prefix: str) -> bool | None:
    """None where it depends on a condition that only a real request would settle."""
    answers: dict[str, list[bool | None]] = {"Allow": [], "Deny": []}
    for one in statements:
        if _names(one, who) and _covers(one, "Action", action) and _covers(one, "Resource", resource):
            answers[one["Effect"]].append(_holds(one, prefix if action == LIST else None))
    if True in answers["Deny"] or not (True in answers["Allow"] or None in answers["Allow"]):
        return False
    return True if True in answers["Allow"] and None not in answers["Deny"] else None


def _holds(statement: Json, prefix: str | None) -> bool | None:
    results: list[bool | None] = []
    for operator, tests in statement.get("Condition", {}).items():
        for key, values in tests.items():
            if (operator, key.lower()) == ("Bool", "aws:securetransport"):
                results.append("true" in [str(value).lower() for value in _many(values)])
            elif (operator, key.lower()) == ("StringLike", "s3:prefix"):
                results.append(prefix is not None and any(_like(value, prefix) for value in _many(values)))
            else:
                results.append(None)
    return False if False in results else None if None in results else True


def _excess(statements: list[Json], reader: str, bucket: str, folders: list[str]) -> Iterator[str]:
    def is_outside(pattern: str, root: str = "") -> bool:
        return not re.sub(r"\$\{(.)\}", r"\1", pattern).startswith(tuple(root + folder for folder in folders))

    for one in statements:
        if one.get("Effect") != "Allow" or not _names(one, reader) or _names(one, ANYONE):
            continue
        yield from (action for action in _many(one.get("Action", "*")) if action not in (GET, LIST))
        if _covers(one, "Action", GET):
            resources = [resource for resource in _many(one.get("Resource", "*")) if resource != bucket]
            yield from (f"{GET} on {resource}" for resource in resources if is_outside(resource, f"{bucket}/"))
        prefixes = _many(one.get("Condition", {}).get("StringLike", {}).get("s3:prefix", "*"))
        if _covers(one, "Action", LIST) and _covers(one, "Resource", bucket) and any(map(is_outside, prefixes)):
            yield f"{LIST} outside its folder"


def _names(statement: Json, who: str) -> bool:
    given = statement.get("Principal", statement.get("NotPrincipal"))
    principals = set(_many(given.get("AWS") if isinstance(given, dict) else given))
    account = [] if who == ANYONE else [who.split(":")[4], f"{who.rpartition(':')[0]}:root"]
    return bool(principals & {ANYONE, who, *account}) == ("Principal" in statement)


def _covers(statement: Json, key: str, value: str) -> bool:
    patterns = _many(statement.get(key, statement.get(f"Not{key}")))
    if key == "Action":
        patterns, value = [pattern.lower() for pattern in patterns], value.lower()
    return any(_like(pattern, value) for pattern in patterns) == (key in statement)


def _like(pattern: str, value: str) -> bool:
    return fnmatchcase(value, re.sub(r"\$\{([*?$])\}", r"[\1]", pattern.replace("[", "[[]")))


def _many(value: Any) -> list[Any]:
    """A policy may give one value where a list could stand."""
    return value if isinstance(value, list) else [] if value is None else [value]
