"""The one `/sync` of a run. When its answer is lost, `/sync/check` settles it before anything is sent again."""

from datetime import UTC, datetime, timedelta

import httpx

from feeds.base.errors import Failure, Side
from feeds.base.http import http_failure
from feeds.partners.boxalino.api import Api, body_of
from feeds.partners.route import Journal

STEP = "sync"
NEVER_LEFT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.LocalProtocolError, httpx.InvalidURL)
GATEWAY_GAVE_UP = (408, 502, 504)  # Boxalino itself may still be at work


def sync(api: Api, settle_after: timedelta, journal: Journal) -> None:
    earlier = journal.recall(STEP) or {}
    if earlier.get("is_done"):
        return
    if "may_run_until" in earlier:
        if _has_happened(api, journal):
            return
        if datetime.now(UTC) < datetime.fromisoformat(earlier["may_run_until"]):
            raise _unknown("Boxalino does not yet show it as done.")
        journal.note("/sync/check shows that the earlier sync did not succeed, and it can no longer be running.")
    _send(api, settle_after, journal)


def _send(api: Api, settle_after: timedelta, journal: Journal) -> None:
    journal.before_write()
    # Before the request, since a worker that dies during it leaves the outcome unknown too.
    _expect_until(datetime.now(UTC) + settle_after, journal)
    try:
        reply = api.sync()
    except (Failure, *NEVER_LEFT) as error:
        journal.record(STEP, {}, in_doubt=False)
        raise (error if isinstance(error, Failure) else http_failure(error, Side.PARTNER, "Boxalino")) from None
    except httpx.HTTPError as error:
        why = http_failure(error, Side.PARTNER, "Boxalino").message
    else:
        refusal, body = api.refusal(reply, "the sync"), body_of(reply)
        if not refusal and isinstance(body, dict) and (body.get("status") == "SYNC OK" or body.get("taskId")):
            _done(f"Boxalino synced {api.tm} to the {api.index}.", journal, task=str(body.get("taskId") or "")[:200])
            return
        if refusal and not reply.is_server_error and reply.status_code not in GATEWAY_GAVE_UP:
            journal.record(STEP, {}, in_doubt=False)
            raise refusal
        if reply.is_server_error and reply.status_code not in GATEWAY_GAVE_UP:
            _expect_until(datetime.now(UTC), journal)  # it has ended, though nobody can say how
        why = refusal.message if refusal else "Boxalino's answer says neither yes nor no."
    if not _has_happened(api, journal):
        raise _unknown(why)


def _expect_until(moment: datetime, journal: Journal) -> None:
    journal.record(STEP, {"may_run_until": moment.isoformat()}, in_doubt=True)


def _has_happened(api: Api, journal: Journal) -> bool:
    try:
        reply = api.check_sync()
        if not reply.is_success:
            raise api.refusal(reply, "the last sync") or AssertionError
    except Failure as error:
        raise _unknown(f"/sync/check failed. {error}") from None
    last = body_of(reply)
    if isinstance(last, str) and last.strip():
        raise _unknown("The answer of /sync/check cannot be read.")
    tm, ts = (str(last.get(key) or "") if isinstance(last, dict) else "" for key in ("tm", "ts"))
    if tm == api.tm or ts == str(api.ts):
        _done(f"/sync/check shows that Boxalino synced {api.tm} to the {api.index}.", journal)
        return True
    if (tm.isdecimal() and int(tm) > int(api.tm)) or (ts.isdecimal() and int(ts) > api.ts):
        # The step stays as it is, so that a retry meets this refusal again.
        journal.record(STEP, journal.recall(STEP) or {}, in_doubt=False)
        message = f"Boxalino has since synced a newer export from elsewhere, so {api.tm} is not sent again."
        raise Failure(Side.PARTNER, message, "Re-export, and find out what else sends to this account.")
    return False


def _done(note: str, journal: Journal, task: str = "") -> None:
    journal.record(STEP, {"is_done": True, "task": task})
    journal.note(f"{note} Its task is {task}." if task else note)


def _unknown(why: str) -> Failure:
    fix = "Feedport asks /sync/check until it knows, and sends no other sync of this type meanwhile."
    return Failure(Side.PARTNER, f"The sync's outcome is unknown. {why}", fix, retry=True)
