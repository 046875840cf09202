"""MinIO's users, and a front for MinIO that plays what only AWS does: STS trust, ACL rules and faults."""

import json
import os
import subprocess
import uuid
from contextlib import contextmanager
from urllib.parse import parse_qs

from tests.support.servers import program
from tests.support.web import Reply, forward, web_server


def user_with(minio, folder, statements):
    """New keys that hold only these statements. MinIO enforces a key's policy, not a principal."""
    name, secret = f"u{uuid.uuid4().hex[:12]}", uuid.uuid4().hex
    bare = [{key: value for key, value in one.items() if key != "Principal"} for one in statements]
    (folder / name).write_text(json.dumps({"Version": "2012-10-17", "Statement": bare}))
    env = os.environ | {"MC_HOST_t": minio.url.replace("//", f"//{minio.key}:{minio.secret}@"), "MC_UPDATE": "off"}
    add = ["admin", "user", "svcacct", "add", "t", minio.key, "--access-key", name, "--secret-key", secret]
    command = [program("mc"), "-C", folder / "mc", *add, "--policy", folder / name]
    subprocess.run(command, env=env, check=True, capture_output=True)
    return {"access_key_id": name, "secret_access_key": secret}


def s3_error(status, code):
    return Reply(status, f"<Error><Code>{code}</Code><Message>Refused</Message></Error>".encode())


@contextmanager
def s3_front(minio):
    """Passes requests on to MinIO, unless `front.intercept` answers them.

    `front.trusts` says which ExternalId, or None, may assume a role. Tokens in `front.expired` are refused.
    """

    def answer(asked):
        if asked.method == "POST" and b"Action=AssumeRole" in asked.body:
            if not front.trusts(parse_qs(asked.body.decode()).get("ExternalId", [None])[0]):
                return Reply(403, b"<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>")
            front.assumed += 1
        elif asked.headers["X-Amz-Security-Token"] in front.expired:
            return s3_error(400, "ExpiredToken")
        return front.intercept(asked) or forward(asked, minio.url)

    with web_server(answer) as front:
        front.intercept, front.trusts, front.expired, front.assumed = lambda _: None, lambda _: False, set(), 0
        front.destination = lambda bucket: minio.destination(bucket) | {"endpoint_url": front.url}
        yield front
