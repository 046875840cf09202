"""Alerts, and the channels that they go to."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from feeds.actions.actor import Right
from feeds.actions.alerts import choices
from feeds.api import shapes
from feeds.api.guards import Request, customer_at, given, needs, paged
from feeds.models import Alert, AlertKind, Channel, ChannelKind

router = Router(tags=["Alerts"])


class AlertChannel(Schema):
    id: int
    customer: str | None = Field(None, alias="customer.slug")
    name: str
    kind: ChannelKind
    alert_kinds: list[AlertKind]


class AddedChannel(Schema):
    id: int
    signing_secret: str = Field(description="A webhook's. It is never given out again.")


class ChannelChange(Schema, extra="forbid"):
    name: str
    url: str = Field("", description="Left out, a stored one stays.")
    alert_kinds: list[AlertKind]


class NewChannel(ChannelChange):
    kind: ChannelKind
    customer: str | None = Field(None, description="Without one, the channel is staff's and gets every customer's.")


@router.get("/alerts", response=list[shapes.Alert])
@needs(Right.SEE_STATUS)
@paged
def list_alerts(
    request: Request, customer: str | None = None, kind: AlertKind | None = None, is_open: bool | None = None
) -> QuerySet[Alert]:
    return Alert.objects.filter(**given(customer__slug=customer, kind=kind, is_open=is_open)).select_related("customer")


@router.get("/channels", response=list[AlertChannel])
@needs(Right.EXPORT)
@paged
def list_channels(request: Request) -> QuerySet[Channel]:
    return Channel.objects.select_related("customer")


@router.post("/channels", response={201: AddedChannel})
@needs(Right.EXPORT)
def add_channel(request: Request, body: NewChannel) -> AddedChannel:
    customer = customer_at(body.customer) if body.customer else None
    channel, secret = choices.add_channel(request.actor, customer, body.name, body.kind, body.url, body.alert_kinds)
    return AddedChannel(id=channel.pk, signing_secret=secret)


@router.put("/channels/{channel}", response=AlertChannel)
@needs(Right.EXPORT)
def change_channel(request: Request, channel: int, body: ChannelChange) -> Channel:
    found = get_object_or_404(Channel, pk=channel)
    choices.change_channel(request.actor, found, body.name, body.url, body.alert_kinds)
    return found


@router.delete("/channels/{channel}", response={204: None})
@needs(Right.EXPORT)
def remove_channel(request: Request, channel: int) -> None:
    choices.remove_channel(request.actor, get_object_or_404(Channel, pk=channel))


@router.post("/channels/{channel}/test", response={204: None})
@needs(Right.EXPORT)
def send_test(request: Request, channel: int) -> None:
    choices.send_test(request.actor, get_object_or_404(Channel, pk=channel))
