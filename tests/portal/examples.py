"""A value for each part of a URL. Every row belongs to the customer `shop`."""

import io

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.alerts.choices import add_channel
from feeds.actions.destinations.hosting import save_account
from feeds.actions.erasure.asking import erase_person
from feeds.actions.onboarding.drafts import open_feed
from feeds.actions.onboarding.uploads import upload
from feeds.actions.tokens import add_token
from feeds.destinations.accounts import ACCOUNTS
from feeds.models import Alert, AuditEntry, Backfill, Grant, PullKey, SavedPartner, Source
from portal.accounts.models import User
from tests.support.servers import free_port
from tests.support.shop import DAY, orders

# Planted in the customer's rows, which only some roles may see.
ROW_DATA = "Planted-Product"


def make_examples(shop):
    shop.write(orders(3).replace("Mug", ROW_DATA) + f"9,{DAY} 11:00,A9,Mug,{ROW_DATA},1\n")
    shop.define(allow_rejects="50%")
    shop.go_live()
    run = shop.export()
    result = run.results.get()
    owner = {"customer": shop.customer}
    nowhere = {"endpoint_url": f"http://127.0.0.1:{free_port()}", "access_key_id": "key", "secret_access_key": "secret"}
    unreachable = {"kind": "aws", **nowhere}
    granted = {"partner": "eram", "destination": {"kind": "s3", "bucket": "old", "account": "gone"}}
    return {
        "alert": Alert.objects.create(**owner, delivery=run.delivery, kind="late", cause="It was late.").pk,
        "audit_entry": AuditEntry.objects.filter(**owner).first().pk,
        "channel": add_channel(
            COMMAND_LINE, shop.customer, "Planted Name", "webhook", f"http://127.0.0.1:{free_port()}/", []
        )[0].pk,
        "backfill": Backfill.objects.create(**owner, feed=shop.feed, first=DAY, last=DAY, which="all").pk,
        "person": User.objects.create(**owner, email="invited@shop.example", role="viewer").pk,
        "customer": shop.customer.pk,
        "source": Source.objects.get(customer=shop.customer).pk,
        "connection": shop.connection.pk,
        "draft": open_feed(COMMAND_LINE, shop.feed).pk,
        "upload": upload(COMMAND_LINE, shop.customer, "spare.csv", io.BytesIO(b"a\n")).pk,
        "feed": shop.feed.pk,
        "version": run.version_id,
        "delivery": run.delivery_id,
        "run": run.pk,
        "token": add_token(COMMAND_LINE, "example", "viewer", shop.customer, None)[0].pk,
        "pull_key": PullKey.objects.create(customer=shop.customer, feed=shop.feed, login="fp1").pk,
        "saved_partner": SavedPartner.objects.create(name="agency", declared={"partner": "custom", "schemas": {}}).pk,
        "erasure": erase_person(COMMAND_LINE, shop.customer, ["nobody@example.com"]).pk,
        "cloud_account": save_account(COMMAND_LINE, "ours", ACCOUNTS.build(unreachable), is_new=True).pk,
        "grant": Grant.objects.create(**owner, connection=shop.connection, address="old/", declared=granted).pk,
        "result": result.pk,
        "file": result.files.get().pk,
    }
