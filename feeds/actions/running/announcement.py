"""Tells the partner's contact about a transfer, where the route asks for that."""

from django.conf import settings
from django.core.mail import send_mail

from feeds.base.errors import Failure, Side
from feeds.models import Customer
from feeds.partners.route import Announcement, Journal


def announce(message: Announcement, customer: Customer, journal: Journal) -> None:
    if journal.recall("announced") is not None:
        return
    untold = f"The files have arrived, but {message.to} has not been told"
    if not settings.CAN_SEND_EMAIL:
        fix = "Have an operator set FEEDPORT_EMAIL_URL and try again, or remove the route's `notify`."
        raise Failure(Side.FEEDPORT, f"{untold}: this Feedport cannot send e-mail.", fix)
    try:
        send_mail(" ".join(f"{customer.name}: {message.subject}".split()), message.text, None, [message.to])
    except OSError as error:  # smtplib's own errors too
        why = error.strerror or type(error).__name__
        raise Failure(Side.FEEDPORT, f"{untold}: {why}.", "Check the mail server.", retry=True) from error
    journal.record("announced", {"to": message.to})
    journal.note("Told the partner's contact by e-mail.")
