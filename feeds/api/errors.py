"""Every error has one shape."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.http import Http404, HttpRequest, JsonResponse
from ninja import NinjaAPI, Schema
from ninja.errors import HttpError, ValidationError
from ninja.parser import Parser
from pydantic_core import from_json

from feeds.actions.actor import Forbidden
from feeds.base.errors import Failure, Invalid, Refused

ESCAPED_NUL = re.compile(rb"(?<!\\)(\\\\)*\\u0000")


class Detail(Schema):
    place: str
    message: str


class Error(Schema):
    message: str
    fix: str
    details: list[Detail]


def problem(
    status: int, message: str, fix: str = "", details: Iterable[tuple[Sequence[object], str]] = ()
) -> JsonResponse:
    listed = [Detail(place=".".join(map(str, place)), message=text) for place, text in details]
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return JsonResponse(Error(message=message, fix=fix, details=listed).dict(), status=status, headers=headers)


class StrictJson(Parser):
    """Refuses what no database could store: NaN, half a character, NUL."""

    def parse_body(self, request: HttpRequest) -> Any:
        if ESCAPED_NUL.search(request.body):
            raise ValueError
        return from_json(request.body, allow_inf_nan=False)


def _reply(request: HttpRequest, error: object) -> JsonResponse:
    match error:
        case Forbidden():
            return problem(403, error.message, error.fix)
        case Invalid():
            return problem(422, error.message, details=error.problems)
        case Refused():
            return problem(409, error.message, error.fix)
        case Failure():
            return problem(424, error.message, error.fix)
        case ValidationError():
            # Without the input, which may hold a secret.
            details = [(one.get("loc", ()), one.get("msg", "This is not valid.")) for one in error.errors]
            return problem(422, "The request is not valid.", details=details)
        case RequestDataTooBig():
            return problem(413, "The request is too large.")
        case HttpError():
            return problem(error.status_code, f"{error.message}.")
    return problem(404, "There is no such thing, or the token may not see it.")


def handle_errors(api: NinjaAPI) -> None:
    for kind in (Refused, Failure, ValidationError, RequestDataTooBig, HttpError, Http404):
        api.add_exception_handler(kind, _reply)
