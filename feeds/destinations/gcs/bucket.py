"""A Cloud Storage bucket itself: its policy, and making a hosted one."""

from collections.abc import Iterator
from contextlib import closing

from google.api_core import iam
from google.api_core.exceptions import BadRequest, PreconditionFailed

from feeds.base.checks import Check, Outcome
from feeds.base.errors import Failure, Side
from feeds.base.host import Host
from feeds.base.settings import Json
from feeds.destinations.gcs import GCS
from feeds.destinations.gcs.instructions import ROLE, ROLE_ID, member_of, project_of, reader_binding
from feeds.destinations.gcs.session import TIMEOUT
from feeds.destinations.gcs.store import PATIENCE, OpenBucket
from feeds.destinations.policy import PRIVATE, READER, Audience, Policy

WITH_CONDITIONS = 3  # the version of policies
PUBLIC = {"allUsers", "allAuthenticatedUsers"}
ROLES = {
    ROLE_ID: {"get", "list"},
    "storage.objectViewer": {"get", "list"},
    "storage.legacyObjectReader": {"get"},
    "storage.legacyBucketReader": {"list"},
    "storage.objectCreator": {"write"},
    "storage.legacyObjectOwner": {"get", "write"},
    "storage.legacyBucketWriter": {"list", "write"},
    "storage.legacyBucketOwner": {"list", "write"},
    **{f"storage.{role}": {"get", "list", "write"} for role in ("objectUser", "objectAdmin", "admin")},
}


class BucketPolicy(OpenBucket, Policy):
    def read(self) -> Json:
        with self.using("storage.buckets.getIamPolicy"):
            policy = self.bucket.get_iam_policy(requested_policy_version=WITH_CONDITIONS, **PATIENCE)
        return {"bindings": [], **policy.to_api_repr(), "version": WITH_CONDITIONS}

    def write(self, document: Json) -> None:
        """The document's etag makes Google refuse it if the policy has changed since it was read."""
        with self.using("storage.buckets.setIamPolicy"):
            if any(binding["role"].endswith(f"/{ROLE_ID}") for binding in document["bindings"]):
                self._offer_role()
            try:
                self.bucket.set_iam_policy(iam.Policy.from_api_repr(document), timeout=TIMEOUT)
            except (BadRequest, PreconditionFailed) as error:
                message = f"The bucket refused the policy: {error.message.rpartition(': ')[2][:200]}"
                fix = f"Check that the reader and the role {ROLE_ID} exist, and that uniform bucket-level access is on."
                raise Failure(Side.DESTINATION, message, fix) from None

    def _offer_role(self) -> None:
        """Whatever the answer: the role may be there already, and if it is lacking the binding says so."""
        service = self._settings.endpoint_url or "https://iam.googleapis.com"
        url = f"{service}/v1/projects/{project_of(self._settings)}/roles"
        self.session.post(url, json={"roleId": ROLE_ID, "role": ROLE}, timeout=TIMEOUT)

    def granted(self, document: Json, audience: Audience) -> Json:
        others = self.revoked(document, audience.label)["bindings"]
        return document | {"bindings": [*others, reader_binding(self._settings, audience)]}

    def revoked(self, document: Json, label: str) -> Json:
        others = [one for one in document["bindings"] if one.get("condition", {}).get("title") != label]
        return document | {"bindings": others}

    def review(self, document: Json, audience: Audience) -> Iterator[Check]:
        if public := [one["role"] for one in document["bindings"] if PUBLIC & set(one["members"])]:
            fix = "Remove allUsers and allAuthenticatedUsers, and enforce public access prevention."
            yield Check(PRIVATE, Outcome.FAILED, f"The bucket is public: anyone has {', '.join(public)}.", fix)
        else:
            yield Check(PRIVATE, Outcome.PASSED, "The bucket's policy grants nothing to the public.")
        if not audience.reader:
            yield Check(READER, Outcome.UNCHECKED, "The connection names no reader.", "Enter its service account.")
            return
        yield from self._review_reader(
            [b for b in document["bindings"] if member_of(audience) in b["members"]], audience
        )
        detail = "Access that comes from the project, a group or an object's ACL does not show in the bucket's policy."
        yield Check("Access from elsewhere", Outcome.UNCHECKED, detail, "Ask the partner to fetch a test file.")

    def _review_reader(self, bindings: list[Json], audience: Audience) -> Iterator[Check]:
        ours = reader_binding(self._settings, audience)["condition"]["expression"]
        has_folder = all(self._settings.path_of(folder) for folder in audience.folders)
        held: set[str] = set()
        extra, is_unclear = [], False
        for binding in bindings:
            rights, condition = ROLES.get(binding["role"].rpartition("/")[2]), binding.get("condition", {})
            if rights and condition.get("expression", ours) == ours:
                held |= rights
            elif condition.get("title") != audience.label:  # or else it is ours, for folders of before
                is_unclear = True
            if rights and ("write" in rights or ("get" in rights and has_folder and not condition)):
                extra.append(binding["role"] + " on the whole bucket" * (not condition))
        if not (lacking := {"get", "list"} - held):
            yield Check(READER, Outcome.PASSED, f"The bucket's policy lets {audience.reader} get and list the files.")
        elif is_unclear:
            yield Check(READER, Outcome.UNCHECKED, "It depends on a role or condition that Feedport cannot judge.")
        else:
            rights_lacking = " or ".join(f"storage.objects.{right}" for right in sorted(lacking))
            detail = f"Too little: the bucket's policy does not give {audience.reader} {rights_lacking}."
            yield Check(READER, Outcome.WARNING, detail, "Apply the generated policy.")
        if extra:
            detail = f"Too much: the bucket's policy also gives the partner {', '.join(extra)}."
            yield Check("Least access", Outcome.WARNING, detail, "Remove that from the policy, unless it is meant.")


def create_bucket(settings: GCS, host: Host, location: str, retention_days: int) -> None:
    with closing(OpenBucket(settings, host)) as opened, opened.using("storage.buckets.create"):
        bucket = opened.bucket
        bucket.iam_configuration.uniform_bucket_level_access_enabled = True
        bucket.iam_configuration.public_access_prevention = "enforced"
        bucket.add_lifecycle_delete_rule(age=retention_days)
        opened.client.create_bucket(bucket, project=settings.project, location=location, **PATIENCE)
