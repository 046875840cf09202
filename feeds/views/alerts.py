"""Recent alerts, who gets them, and where."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import Count, Max, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from feeds.actions.actor import Actor, Right
from feeds.actions.alerts import choices
from feeds.base.errors import Refused
from feeds.models import Alert, AlertKind, Channel, ChannelKind, Customer, Message
from feeds.views.forms import offer, show_error
from feeds.views.guards import back, button, page
from feeds.views.lists import page_of

ALERTS_A_PAGE = 25
MEANINGS = {
    AlertKind.SILENT: "no export worker is answering",
    AlertKind.FAILED: "a delivery has failed, or keeps failing",
    AlertKind.HELD: "it is empty or odd, and waits for a person",
    AlertKind.LATE: "it has missed its deadline",
    AlertKind.UNCOLLECTED: "the partner has not fetched it in time",
    AlertKind.FILES_GONE: "delivered files are missing or altered",
    AlertKind.CHANGED: "a delivered day has changed in the source",
    AlertKind.ODD: "it was sent with an odd volume or an empty field",
    AlertKind.RECOVERED: "a problem that you chose is over",
}
URL_HELP = (
    "For a webhook, where to post. For the rest, an Apprise address such as `tgram://token/chat`, or the webhook "
    "address that Slack, Teams or Discord gives you. It is stored encrypted, and not shown again."
)


class KindsForm(forms.Form):
    alert_kinds = forms.MultipleChoiceField(label="Alerts", required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, actor: Actor, request: HttpRequest, **initial: Any) -> None:
        super().__init__(request.POST if request.method == "POST" else None, initial=initial)
        kinds = [kind for kind in AlertKind if actor.is_staff or kind != AlertKind.SILENT]
        offer(self.fields["alert_kinds"], [(kind.value, f"{kind.label}: {MEANINGS[kind]}") for kind in kinds])


class ChannelForm(KindsForm):
    name = forms.CharField(max_length=100, help_text="Such as #data-alerts.")
    kind = forms.ChoiceField(label="Send to", choices=ChannelKind.choices, widget=forms.RadioSelect)
    url = forms.CharField(label="Address", help_text=URL_HELP, widget=forms.PasswordInput({"autocomplete": "off"}))
    field_order = ["name", "kind", "url"]


@page(Right.SEE_STATUS)
def alerts_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    recent = Alert.objects.select_related("customer", "delivery__feed__connection").order_by("-pk")
    unsent = Message.objects.filter(sent_at=None).exclude(problem="")
    problems = dict(unsent.exclude(channel=None).values_list("channel", "problem"))
    channels = Channel.objects.select_related("customer").annotate(
        last_sent=Max("messages__sent_at"), waiting=Count("messages", filter=Q(messages__sent_at=None))
    )
    context = {
        "page": page_of(request, recent, ALERTS_A_PAGE),
        "channels": [(channel, problems.get(channel.pk)) for channel in channels.order_by("name")],
        "stuck_mail": unsent.filter(channel=None).first() if actor.is_staff else None,
        "can_send_email": settings.CAN_SEND_EMAIL,
        "wanted": [AlertKind(kind).label for kind in request.user.wanted_alerts],  # type: ignore[union-attr]
    }
    return render(request, "alerts/list.html", context)


@page(Right.SEE_STATUS)
def open_alert(request: HttpRequest, actor: Actor, alert: Alert) -> HttpResponse:
    """An alert's link leads to the delivery as it stands now, on the best page that the reader may see."""
    if not alert.delivery:
        return redirect("home")
    if actor.may(Right.SEE_DATA) and alert.delivery.latest_run_id:
        return redirect("run", alert.delivery.latest_run_id)
    return redirect("receipt", alert.delivery.pk)


@page(Right.SEE_STATUS)
def own_alerts(request: HttpRequest, actor: Actor) -> HttpResponse:
    person: Any = request.user
    form = KindsForm(actor, request, alert_kinds=person.wanted_alerts, customers=person.followed_customers)
    if actor.is_staff:
        form.fields["customers"] = forms.ModelMultipleChoiceField(
            Customer.current(),
            label="Only for these customers",
            help_text="Choose none to hear about all of them.",
            required=False,
            widget=forms.CheckboxSelectMultiple,
        )
    if form.is_valid():
        choices.choose_own_alerts(actor, form.cleaned_data["alert_kinds"], form.cleaned_data.get("customers", ()))
        messages.success(request, "Your choice is saved.")
        return redirect("alerts")
    return _form_page(request, form, "Your e-mail alerts", lede=f"They go to {person.email}, and never hold row data.")


@page(Right.EXPORT)
def new_channel(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ChannelForm(actor, request, kind=ChannelKind.APPRISE, alert_kinds=AlertKind.values)
    if actor.is_staff:
        form.fields["customer"] = forms.ModelChoiceField(
            Customer.current(),
            label="For",
            empty_label="Staff, about all customers",
            help_text="A customer's channel gets only their alerts, and their operators can change it.",
            required=False,
        )
    if form.is_valid():
        owner: dict[str, Any] = {} if actor.is_staff else {"customer": Customer.objects.get()}
        try:
            channel, secret = choices.add_channel(actor, **form.cleaned_data, **owner)
        except Refused as error:
            show_error(form, error)
        else:
            response = render(request, "alerts/added.html", {"channel": channel, "secret": secret})
            response["Cache-Control"] = "no-store"
            return response
    return _form_page(request, form, "Add a channel", submit="Add the channel")


@page(Right.EXPORT)
def edit_channel(request: HttpRequest, actor: Actor, channel: Channel) -> HttpResponse:
    form = ChannelForm(actor, request, name=channel.name, alert_kinds=channel.alert_kinds)
    del form.fields["kind"]
    form.fields["url"].required = False
    form.fields["url"].widget.attrs["placeholder"] = "Stored. Leave empty to keep it."
    if form.is_valid():
        try:
            choices.change_channel(actor, channel, **form.cleaned_data)
            return redirect("alerts")
        except Refused as error:
            show_error(form, error)
    return _form_page(request, form, f"Edit {channel.name}", lede=channel.get_kind_display())


@button(Right.EXPORT)
def remove_channel(request: HttpRequest, actor: Actor, channel: Channel) -> HttpResponse:
    choices.remove_channel(actor, channel)
    return back(request, f"{channel} is removed.")


@button(Right.EXPORT)
def test_channel(request: HttpRequest, actor: Actor, channel: Channel) -> HttpResponse:
    choices.send_test(actor, channel)
    return back(request, f"A test was sent to {channel}.")


@button(Right.SEE_STATUS)
def test_email(request: HttpRequest, actor: Actor) -> HttpResponse:
    choices.send_test(actor)
    return back(request, f"A test was sent to {actor.name}.")


def _form_page(request: HttpRequest, form: forms.Form, title: str, **words: str) -> HttpResponse:
    return render(request, "alerts/form.html", {"form": form, "title": title, "cancel": reverse("alerts"), **words})


urlpatterns = [
    path("alerts/", alerts_page, name="alerts"),
    path("alerts/<int:alert>/", open_alert, name="alert"),
    path("alerts/choices/", own_alerts, name="own_alerts"),
    path("alerts/test/", test_email, name="test_email"),
    path("alerts/channels/new/", new_channel, name="new_channel"),
    path("alerts/channels/<int:channel>/", edit_channel, name="edit_channel"),
    path("alerts/channels/<int:channel>/remove/", remove_channel, name="remove_channel"),
    path("alerts/channels/<int:channel>/test/", test_channel, name="test_channel"),
]
