"""Steps that need Django, run in a process with a Feedport's environment. Each prints its result as JSON."""

import json
import re
import sys
import time
from datetime import date, timedelta

from django.db import connection, models, transaction
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from benchmarks import shops
from feeds.actions import tokens
from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring.configure import apply_definition
from feeds.actions.configuring.versions import start_schedule
from feeds.actions.deliveries import runs
from feeds.actions.lookup import find_feed
from feeds.actions.onboarding.drafts import open_feed
from feeds.actions.pull.keys import issue_key
from feeds.actions.running.work import work
from feeds.actions.scheduling import chores
from feeds.actions.scheduling.tick import tick
from feeds.actions.wake import without_waking
from feeds.definition.settings import Definition
from feeds.models import Connection, Delivery, Event, Feed, File, Result, Run, Source, Stage
from portal.accounts.models import User


def seconds_of(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def make_live_feeds(customers):
    """Put straight on the schedule, since a thousand test runs are not what is timed."""
    for number in range(customers):
        for feed in apply_definition(COMMAND_LINE, Definition.parse(shops.definition(number))):
            start_schedule(feed)
    Connection.objects.update(stage=Stage.LIVE, went_live_at=timezone.now())
    Feed.objects.update(live_since=timezone.now() - timedelta(days=400))


def count_delivered():
    return Delivery.objects.filter(status="delivered").count()


def idle_ticks(count):
    return [seconds_of(lambda: (tick(), chores.do_upkeep())) for _ in range(count)]


def warm_runs(path, day, count):
    """From the request to the record, as a worker that has run before does it."""
    day = date.fromisoformat(day)

    def deliver():
        run = runs.export(COMMAND_LINE, find_feed(path), day)
        work()
        run.refresh_from_db()
        assert run.status == "delivered", run.message

    return [seconds_of(deliver) for _ in range(count)]


@transaction.atomic
def copy_back(days):
    """Repeat the one delivered day on each earlier day, as rows only."""
    copied = (Delivery, Run, Event, Result, File)
    span = max(model.objects.aggregate(last=models.Max("pk"))["last"] for model in copied)
    yesterday = Delivery.objects.first().date
    for back in range(1, days):
        for model in copied:
            columns = {field.column: _copy_of(field, back, span, yesterday, copied) for field in model._meta.fields}
            names, table = ", ".join(f'"{name}"' for name in columns), model._meta.db_table
            with connection.cursor() as cursor:
                values = ", ".join(columns.values())
                cursor.execute(f"insert into {table} ({names}) select {values} from {table} where id <= {span}")
    Delivery.objects.filter(pk__gt=span).update(look_at=None)  # or they would all be due for a look at late data
    Delivery.objects.filter(pk__in=[span * back + 1 + back % 7 for back in range(1, days, 9)]).update(
        status="failed", settled_at=None
    )


def _copy_of(field, back, span, yesterday, copied):
    column, day = f'"{field.column}"', yesterday - timedelta(days=back)
    if field.primary_key or field.related_model in copied:
        return f"{column} + {back * span}"
    if isinstance(field, models.DateTimeField):
        moment = f"{day + timedelta(days=1)} {'08' if field.name == 'due_at' else '05'}:00:00"
        return f"case when {column} is null then {column} else '{moment}' end"
    return f"'{day}'" if isinstance(field, models.DateField) else column


def analyze():
    with connection.cursor() as cursor:
        cursor.execute("vacuum analyze" if connection.vendor == "postgresql" else "select 1")


def signed_in():
    client = Client()
    client.force_login(User.objects.get_or_create(email="admin@example.com", role="admin")[0])
    token = tokens.add_token(COMMAND_LINE, f"benchmark {time.time()}", "admin", None, None)[1]
    return {"Cookie": f"sessionid={client.cookies['sessionid'].value}", "Authorization": f"Bearer {token}"}


def addresses():
    """Every route whose parts name a row that a delivered day has."""
    run = Run.objects.order_by("-date", "pk").first()
    feed, result = run.feed, run.results.first()
    rows = [run, feed, result, feed.customer, feed.connection, run.delivery, run.version, result.files.first()]
    rows += [Source.objects.filter(customer=feed.customer).first(), open_feed(COMMAND_LINE, feed)]
    parts = {row._meta.model_name: row.pk for row in rows}
    names = {"customer": feed.customer.slug, "connection": feed.connection.name, "feed": feed.name, "source": "rows"}

    def fill(part):
        name = part[2].removesuffix("_id")
        return str(names[name] if part[1] != "int:" and name in names else parts[name])

    def walk(patterns, prefix):
        for entry in patterns:
            pattern = prefix + str(entry.pattern)
            if isinstance(entry, URLResolver):
                yield from walk(entry.url_patterns, pattern)
            elif "^" not in pattern and all(
                name.removesuffix("_id") in parts for name in re.findall(r"(\w+)>", pattern)
            ):
                yield re.sub(r"<(\w+:)?(\w+)>", fill, pattern)

    return [*dict.fromkeys(walk(get_resolver().url_patterns, "/")), "/?status=all", "/?q=shop+sales&page=2"]


def draft_of(path):
    return open_feed(COMMAND_LINE, find_feed(path)).pk


def login_of(path):
    made = issue_key(COMMAND_LINE, find_feed(path))
    return made.login, made.password


if __name__ == "__main__":
    with COMMAND_LINE.scope(), without_waking():
        print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
