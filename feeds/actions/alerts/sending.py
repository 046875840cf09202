"""Sends messages, in order for each recipient, and tries again until they have gone or are given up."""

import base64
import hmac
import json
import logging
import smtplib
import threading
from datetime import timedelta

from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.mail import EmailMessage
from django.db.models import Min, QuerySet
from django.utils import timezone

from feeds.actions.alerts import apprise_process
from feeds.base.addresses import AddressRule
from feeds.base.errors import Failure, FeedportError, Side
from feeds.models import ChannelKind, Message
from feeds.models.fields import decrypt

logger = logging.getLogger(__name__)
FIRST_BACKOFF = timedelta(minutes=1)
LONGEST_BACKOFF = timedelta(hours=1)
ATTEMPTS_BEFORE_PASSING = 5  # a quarter of an hour
WEBHOOK_SECONDS = 10
SECRET_PREFIX = "whsec_"


def send_next() -> bool:
    """Only a recipient's oldest message may go, so that no recovery arrives before its problem."""
    oldest = Message.objects.filter(sent_at=None).order_by().values("channel", "email").annotate(first=Min("pk"))
    due = Message.objects.filter(pk__in=oldest.values("first"), next_attempt_at__lte=timezone.now())
    message = due.order_by("attempts", "pk").first()
    if not message:
        return False
    if message.email and not _is_still_a_recipient(message):
        message.delete()
    elif not _attempt(message) and message.attempts >= ATTEMPTS_BEFORE_PASSING:
        _let_another_pass(message)
    return True


def _let_another_pass(stuck: Message) -> None:
    """If the recipient takes a later message just after refusing this one, it is the message that it will not have."""
    later = _queue_of(stuck).exclude(pk=stuck.pk)
    if (other := later.order_by("attempts", "pk").first()) and _attempt(other):
        logger.warning("Alert message %s was given up, since its recipient takes others.", stuck.pk)
        stuck.delete()


def _attempt(message: Message) -> bool:
    stored = Message.objects.filter(pk=message.pk)
    backoff = min(FIRST_BACKOFF * 2 ** min(message.attempts, 10), LONGEST_BACKOFF)
    message.attempts += 1
    stored.update(attempts=message.attempts, next_attempt_at=timezone.now() + backoff)
    try:
        send(message)
    except FeedportError as error:
        logger.warning("Alert message %s was not sent: %s", message.pk, error.message)
        stored.update(problem=str(error))
        return False
    stored.update(sent_at=timezone.now(), problem="")
    _queue_of(message).update(next_attempt_at=timezone.now())
    return True


def _queue_of(message: Message) -> QuerySet[Message]:
    return Message.objects.filter(channel=message.channel, email=message.email, sent_at=None)


def send(message: Message) -> None:
    if not message.channel:
        _send_email(message)
        return
    secrets, addresses = decrypt(message.channel.encrypted), AddressRule(settings.ALLOWED_NETWORKS)
    if message.channel.kind == ChannelKind.WEBHOOK:
        _send_webhook(message, secrets["url"], secrets["secret"], addresses)
    else:
        apprise_process.send(secrets["url"], addresses, message.content)


def _is_still_a_recipient(message: Message) -> bool:
    return get_user_model().objects.filter(email=message.email, is_active=True, customer=message.customer_id).exists()


def _send_email(message: Message) -> None:
    if not settings.CAN_SEND_EMAIL:
        raise Failure(Side.FEEDPORT, "No mail server is set up.", "An operator can set FEEDPORT_EMAIL_URL.")
    text = f"{message.content['text']}\n\nChoose which alerts you get: {settings.SITE_URL}/alerts/choices/\n"
    headers = {"Auto-Submitted": "auto-generated"}
    try:
        EmailMessage(f"[Feedport] {message}", text, to=[message.email], headers=headers).send()
    except smtplib.SMTPRecipientsRefused:
        raise Failure(Side.FEEDPORT, f"The mail server refused the address {message.email}.") from None
    except OSError as error:
        why = f"it answered {error.smtp_code}" if isinstance(error, smtplib.SMTPResponseException) else error.strerror
        problem = f"The mail server did not take the message: {why or 'the connection broke off'}."
        raise Failure(Side.FEEDPORT, problem, "An operator can check FEEDPORT_EMAIL_URL.") from None


def _send_webhook(message: Message, url: str, secret: str, addresses: AddressRule) -> None:
    """Signed as Standard Webhooks lays down, so that its libraries can verify it."""
    from feeds.base.http import explained, http_client

    body, uid, now = json.dumps(message.content), f"msg_{message.uid.hex}", str(int(timezone.now().timestamp()))
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    signature = base64.b64encode(hmac.digest(key, f"{uid}.{now}.{body}".encode(), "sha256")).decode()
    headers = {
        "Content-Type": "application/json",
        "webhook-id": uid,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{signature}",
    }
    with (
        http_client(addresses, Side.DESTINATION, headers=headers, seconds=WEBHOOK_SECONDS) as client,
        explained(Side.DESTINATION, "The webhook"),
    ):
        # A server that answers byte by byte never times out, and would hold up the ticks.
        cut_off = threading.Timer(WEBHOOK_SECONDS * 2, client.close)
        cut_off.start()
        try:
            with client.stream("POST", url, content=body) as reply:
                reply.raise_for_status()
        finally:
            cut_off.cancel()
