"""Groups new alerts into messages: one for each recipient and kind, however many feeds a cause has hit."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import Max, Min
from django.utils import timezone

from feeds.base.settings import Json
from feeds.models import Alert, AlertKind, Channel, Customer, Message

# One cause takes a while to reach all its feeds. Wait for a lull, but not for long.
LULL = timedelta(minutes=1)
LONGEST_GATHERING = timedelta(minutes=5)
BATCH = 2000
LINES_SHOWN = 15
KEPT = timedelta(days=90)
KEPT_UNSENT = timedelta(days=7)


@dataclass(frozen=True)
class Recipient:
    kinds: Collection[str]
    customer_id: int | None  # None for staff
    followed: Collection[int] = ()  # staff may follow only some customers
    email: str = ""
    channel: Channel | None = None

    def wants(self, alert: Alert) -> bool:
        if self.customer_id and alert.customer_id != self.customer_id:
            return False
        if self.followed and alert.customer_id and alert.customer_id not in self.followed:
            return False
        return alert.kind in self.kinds and (not alert.ends or any(kind in self.kinds for kind in alert.ends))


def address_alerts() -> bool:
    waiting, now = Alert.objects.filter(is_addressed=False), timezone.now()
    raised = waiting.aggregate(first=Min("raised_at"), last=Max("raised_at"))
    if not raised["first"] or (now < raised["last"] + LULL and now < raised["first"] + LONGEST_GATHERING):
        return False
    with transaction.atomic():
        alerts = list(waiting.select_related("delivery__customer", "delivery__feed__connection__customer")[:BATCH])
        # Recoveries are sent last, so one whose problem has come back already would have the last word.
        wrong = {(alert.delivery_id, alert.kind) for alert in alerts if alert.is_open}
        told = [alert for alert in alerts if not any((alert.delivery_id, kind) in wrong for kind in alert.ends)]
        Message.objects.bulk_create(message for one in _recipients() for message in _messages(one, told))
        Alert.objects.filter(pk__in=[alert.pk for alert in alerts]).update(is_addressed=True)
    return len(alerts) == BATCH


def forget_old_alerts() -> None:
    long_ago = timezone.now() - KEPT
    Message.objects.filter(sent_at__lt=long_ago).delete()
    Message.objects.filter(sent_at=None, content__timestamp__lt=(timezone.now() - KEPT_UNSENT).isoformat()).delete()
    Alert.objects.filter(raised_at__lt=long_ago, is_open=False, is_addressed=True).delete()


def _recipients() -> Iterator[Recipient]:
    for channel in Channel.objects.all():
        yield Recipient(channel.alert_kinds, channel.customer_id, channel=channel)
    if settings.CAN_SEND_EMAIL:
        current = set(Customer.current().values_list("pk", flat=True))
        for person in get_user_model().objects.filter(is_active=True):
            # A choice that the person can no longer see or change must not silence their alerts.
            followed = () if person.customer_id else current.intersection(person.followed_customers)
            yield Recipient(person.wanted_alerts, person.customer_id, followed, person.email)


def _messages(recipient: Recipient, alerts: Sequence[Alert]) -> Iterator[Message]:
    by_kind = defaultdict(list)
    for alert in filter(recipient.wants, alerts):
        by_kind[alert.kind].append(alert)
    for kind in AlertKind:
        if group := by_kind[kind]:
            about = group[0].about if len(group) == 1 else f"{len(group):,} deliveries"
            content = content_of(kind, f"{kind.label}: {about}", _text(group), [_facts(alert) for alert in group])
            yield Message(
                customer_id=recipient.customer_id, channel=recipient.channel, email=recipient.email, content=content
            )


def content_of(kind: str, subject: str, text: str, alerts: Sequence[Json] = ()) -> Json:
    return {
        "type": f"alert.{kind}",
        "timestamp": timezone.now().isoformat(timespec="seconds"),
        "subject": subject,
        "text": text,
        "alerts": list(alerts),
    }


def _text(alerts: Sequence[Alert]) -> str:
    by_cause = defaultdict(list)
    for alert in alerts[:LINES_SHOWN]:
        by_cause[alert.cause].append(f"- {alert.about}: {settings.SITE_URL}{alert.path}")
    paragraphs = ["\n".join([cause, *lines]) for cause, lines in by_cause.items()]
    if len(alerts) > LINES_SHOWN:
        paragraphs.append(f"And {len(alerts) - LINES_SHOWN:,} more: {settings.SITE_URL}/alerts/")
    return "\n\n".join(paragraphs)


def _facts(alert: Alert) -> Json:
    facts = {"id": alert.pk, "cause": alert.cause, "link": settings.SITE_URL + alert.path}
    if not (delivery := alert.delivery):
        return facts
    return facts | {
        "customer": delivery.customer.slug,
        "connection": delivery.feed.connection.name,
        "feed": delivery.feed.name,
        "date": delivery.date.isoformat(),
        "due_at": delivery.due_at and delivery.due_at.isoformat(),
    }
