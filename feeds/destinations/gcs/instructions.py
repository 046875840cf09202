"""The least access that works on Cloud Storage, for the partner and for Feedport."""

import json
import re
import shlex
from collections.abc import Iterator

from feeds.base.errors import Failure, Refused, Side
from feeds.base.host import Keyring
from feeds.base.settings import Json
from feeds.destinations.accounts import trusted_account
from feeds.destinations.gcs import GCS
from feeds.destinations.gcs.account import GoogleAccount
from feeds.destinations.gcs.sign_in import SERVICE_ACCOUNT
from feeds.destinations.policy import Audience, Instruction

# No predefined role has just these two.
ROLE_ID = "feedportReader"
ROLE = {
    "title": "Feedport reader",
    "stage": "GA",
    "includedPermissions": ["storage.objects.get", "storage.objects.list"],
}


def instructions(settings: GCS, audience: Audience, keyring: Keyring) -> Iterator[Instruction]:
    if audience.reader:
        command = ["gcloud", "iam", "roles", "create", ROLE_ID, f"--project={project_of(settings)}", "--stage=GA"]
        command += [f"--title={ROLE['title']}", f"--permissions={','.join(ROLE['includedPermissions'])}"]
        note = "Get and list, and nothing else. The bucket's project needs it once."
        yield Instruction("Role for the partner", note, ROLE, shlex.join(command), is_for_reader=True)
        binding = reader_binding(settings, audience)
        note = (
            "Lets the partner get its files. Google cannot limit listing to a folder, so the partner sees the names "
            "of all files in the bucket: give each partner its own. The bucket needs uniform bucket-level access."
        )
        yield Instruction("Binding for the partner", note, binding, _bind(settings, binding), is_for_reader=True)
    if settings.claim:
        yield _impersonation_instruction(settings, keyring)
    if writer := settings.signs_as():
        binding = _binding(
            settings, audience, "roles/storage.objectUser", f"serviceAccount:{writer}", "Feedport writes"
        )
        note = (
            "Lets Feedport write, verify and replace the files. With storage.buckets.getIamPolicy it can also check "
            "the partner's access, and with storage.buckets.setIamPolicy apply it."
        )
        yield Instruction("Binding for Feedport", note, binding, _bind(settings, binding))


def project_of(settings: GCS) -> str:
    found = re.fullmatch(r".*@(.+)\.iam\.gserviceaccount\.com", settings.signs_as() or "")
    if not (project := settings.project or (found and found[1])):
        raise Refused("The bucket's project is not known.", "Enter it as the destination's `project`.")
    return project


def member_of(audience: Audience) -> str:
    address = (audience.reader or "").removeprefix("serviceAccount:")
    if re.fullmatch(SERVICE_ACCOUNT, address):
        return f"serviceAccount:{address}"
    if re.fullmatch(r"(user|group):[\w.+-]+@[\w.-]+", address):
        return address
    fix = "Ask the partner for it. It looks like name@project.iam.gserviceaccount.com."
    raise Refused("The connection's reader is not a Google service account.", fix)


def reader_binding(settings: GCS, audience: Audience) -> Json:
    role = f"projects/{project_of(settings)}/roles/{ROLE_ID}"
    return _binding(settings, audience, role, member_of(audience), audience.label)


def _binding(settings: GCS, audience: Audience, role: str, member: str, title: str) -> Json:
    """A binding has no id, so its condition's title says whose it is. Listing is asked of the bucket itself."""
    bucket = f"projects/_/buckets/{settings.bucket}"
    starts = [f"{bucket}/objects/{settings.path_of(folder)}" for folder in audience.folders]
    tests = [f'resource.name == "{bucket}"']
    tests += [f"resource.name.startsWith({json.dumps(start, ensure_ascii=False)})" for start in starts]
    return {"role": role, "members": [member], "condition": {"title": title, "expression": " || ".join(tests)}}


def _bind(settings: GCS, binding: Json) -> str:
    # From a file, since gcloud would split --condition at any comma.
    options = [f"gs://{settings.bucket}", f"--member={binding['members'][0]}", f"--role={binding['role']}"]
    return (
        f"printf %s {shlex.quote(json.dumps(binding['condition']))} > condition.json\n"
        f"gcloud storage buckets add-iam-policy-binding {shlex.join(options)} --condition-from-file=condition.json"
    )


def _impersonation_instruction(settings: GCS, keyring: Keyring) -> Instruction:
    note = f"Lets Feedport act as {settings.impersonate}. Set it on that service account."
    try:
        principal = trusted_account(GoogleAccount, keyring, settings.account, Side.DESTINATION).principal
    except Failure as error:
        principal, note = "SERVICE_ACCOUNT_OF_FEEDPORT", str(error)
    role, member = "roles/iam.serviceAccountTokenCreator", f"serviceAccount:{principal}"
    options = shlex.join([settings.impersonate or "", f"--member={member}", f"--role={role}"])
    command = f"gcloud iam service-accounts add-iam-policy-binding {options}"
    return Instruction("Binding for impersonation", note, {"role": role, "members": [member]}, command)
