"""The Check a file page."""

import shutil
import tempfile
from pathlib import Path
from typing import IO, Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from feeds.actions.actor import Actor, Right
from feeds.actions.configuring.schemas import admit_schema
from feeds.actions.onboarding.file_checks import SECONDS_TO_CHECK, Checked, Standard, profiles, standard_of
from feeds.base.errors import Refused
from feeds.definition.file import read_schema
from feeds.views.forms import offer, show_error
from feeds.views.guards import page

MAX_FILE_SIZE = 1_000_000_000
OWN_SCHEMA = "schema"


class CheckForm(forms.Form):
    against = forms.ChoiceField(label="Check it as")
    file = forms.FileField(allow_empty_file=True, help_text="JSON Lines, gzipped or not. It is not kept.")
    folder = forms.CharField(
        required=False, max_length=900, help_text="To check its folders too, give those that it is to go in."
    )
    schema = forms.FileField(label="JSON Schema", required=False, help_text="Only for a schema of your own.")

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        groups = [
            (
                profile.title,
                [(f"{name}/{key}", f"{one.title} ({name}/{key})") for key, one in profile.record_types.items()],
            )
            for name, profile in profiles()
        ]
        offer(self.fields["against"], [*groups, ("Other", [(OWN_SCHEMA, "A schema of my own")])])

    def clean(self) -> None:
        if (self.cleaned_data.get("against") == OWN_SCHEMA) != bool(self.cleaned_data.get("schema")):
            self.add_error("schema", "A schema's file goes with “A schema of my own”. Give both, or neither.")
        if (file := self.cleaned_data.get("file")) and file.size > MAX_FILE_SIZE:
            self.add_error("file", "This is over 1 GB. Check it with `feedport validate`.")


@page(Right.CONFIGURE)
def check_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    form, checked = CheckForm(request.POST or None, request.FILES or None), None
    if form.is_valid():
        try:
            checked = _check(**form.cleaned_data)
        except Refused as error:
            show_error(form, Refused(str(error)))
    return render(request, "partners/check_file.html", {"form": form, "checked": checked})


def _check(against: str, file: "UploadedFile[bytes]", folder: str, schema: IO[bytes] | None) -> Checked:
    with tempfile.TemporaryDirectory() as scratch:
        standard = _own_standard(_stored(schema, Path(scratch, "schema"))) if schema else standard_of(against)
        name = f"{folder.strip('/')}/{file.name}".lstrip("/")
        return standard.check(_stored(file, Path(scratch, "file")), name, seconds=SECONDS_TO_CHECK)


def _own_standard(path: Path) -> Standard:
    try:
        schema = read_schema(path)
    except Refused as error:
        raise Refused(str(error).replace(str(path), "The schema")) from None
    admit_schema(schema)
    return Standard(schema)


def _stored(file: IO[bytes], path: Path) -> Path:
    with path.open("wb") as target:
        shutil.copyfileobj(file, target)
    return path


urlpatterns = [path("check/", check_page, name="check_file")]
