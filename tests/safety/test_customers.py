"""What one customer, or a viewer, can learn. tests/portal tries each route with another's id in its URL."""

from base64 import b64encode

from django.test import Client
from django.urls import reverse

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.alerts.raising import raise_alerts
from feeds.actions.deliveries.runs import export
from feeds.actions.destinations.engineer_links import create_link
from feeds.actions.pull.keys import issue_key
from feeds.actions.running.work import work
from feeds.models import Alert, Channel, Customer, Run
from tests.portal.examples import ROW_DATA, make_examples
from tests.portal.test_every_endpoint import endpoints
from tests.portal.test_every_route import routes
from tests.safety.crawling import api_replies, holding, pages
from tests.support.api import Api
from tests.support.shop import DAY, Shop, orders
from tests.support.web import file_server, web_server

OF_THE_FIRST = f'Planted Name|{ROW_DATA}|shop/eram|"shop"|@shop'
ORDER_ID = {"type": "object", "properties": {"id": {"type": "string"}}}


def neighbour(shop):
    Customer.objects.update(name="Planted Name")
    other = Shop(shop.home, "other")
    other.write(orders(2))
    other.define()
    other.go_live()
    return other


def test_following_every_link_shows_an_operator_nothing_of_another_customer(shop, sign_in):
    make_examples(shop)
    other = neighbour(shop)

    theirs = pages(sign_in("operator", other.customer)) | api_replies(Api("operator", other.customer).client)

    assert len(theirs) > 20 and holding(theirs, OF_THE_FIRST) == {}
    assert holding(pages(sign_in("operator", shop.customer)), ROW_DATA)


def test_another_customers_ids_in_a_query_or_a_body_change_and_show_nothing(shop, sign_in):
    def rows():
        return [list(model.objects.filter(customer=shop.customer).values()) for model in (Run, Channel, Alert)]

    theirs = make_examples(shop)
    other = neighbour(shop)
    run = other.feed.runs.get()
    own = {"customer": other.customer.pk, "feed": other.feed.pk, "run": run.pk, "delivery": run.delivery_id}
    forged = theirs | {f"{name}s": pk for name, pk in theirs.items()} | {"date": DAY, "first": DAY, "last": DAY}
    forged |= {"which": "all", "name": "x", "kind": "webhook", "url": "http://127.0.0.1:9/", "sure": "1"}
    before, operator, texts = rows(), sign_in("operator", other.customer), {}

    for pattern, entry in routes():
        if set(parts := entry.pattern.converters) <= set(own) and entry.name and entry.name != "test_channel":
            url = reverse(entry.name, kwargs={name: own[name] for name in parts})
            for method in (operator.get, operator.post):
                texts[pattern, method.__name__] = method(url, forged, follow=True).getvalue().decode()
    api = Api("operator", other.customer).client
    for method, path, _ in endpoints():
        if method == "get" and "{" not in path:
            for name, value in [*theirs.items(), ("customer", "shop")]:
                texts[path, name, value] = api.get(f"/api/v1{path}", {name: value}).text

    assert holding(texts, OF_THE_FIRST) == {} and rows() == before
    assert Channel.objects.filter(customer=other.customer, name="x").exists()


def test_a_viewer_sees_no_row_through_a_run_that_failed(shop, sign_in):
    shop.write(orders(2))
    shop.define()
    shop.go_live()
    shop.write(f"{ROW_DATA},b\n1,2\n", "orders/other.csv")
    assert ROW_DATA in str(Run.objects.filter(pk=shop.export().pk).values("message", "fix").get())
    raise_alerts()
    assert Alert.objects.exists()

    seen = pages(sign_in("viewer", shop.customer)) | api_replies(Api("viewer", shop.customer).client)

    assert len(seen) > 10 and holding(seen, ROW_DATA) == {}


def test_one_worker_keeps_apart_customers_whose_names_are_all_alike(shop):
    shops = [shop, Shop(shop.home, "shop-2")]
    for one in shops:
        one.write(orders(1).replace("Mug", one.slug))
        one.define()
        export(COMMAND_LINE, one.feed, DAY)
    work()
    assert [[record["products"][0]["name"] for record in one.records()] for one in shops] == [["shop"], ["shop-2"]]


def test_a_pull_login_opens_only_its_own_customers_feed(shop, client):
    keys, pulled = {}, {"partner": "segmentstream", "destination": None}
    for one in (shop, Shop(shop.home, "other")):
        one.write(orders(1))
        one.define(connection=pulled, document={"type": "orders", "fields": {"id": "order"}, "schema": ORDER_ID})
        made = issue_key(COMMAND_LINE, one.feed)
        keys[one.slug] = {"Authorization": "Basic " + b64encode(f"{made.login}:{made.password}".encode()).decode()}

    own, theirs, absent = (
        client.get(f"/pull/{slug}/eram/sales.ndjson?date=20240613", headers=keys["other"])
        for slug in ("other", "shop", "nobody")
    )
    assert own.status_code != 401
    assert (theirs.status_code, theirs.content) == (401, absent.content)


def test_an_engineers_link_cannot_take_another_customers_paths_or_learn_whose_they_are(shop):
    with web_server(file_server({})) as server:
        shop.define(connection={"destination": {"kind": "http", "url": server.url}})
        other = Shop(shop.home, "other")
        other.define()
        token = create_link(COMMAND_LINE, other.connection, "http")

        reply = Client().post(f"/enter/{token}/", {"url": server.url, "method": "PUT", "auth": "none"})

    assert other.connection.settings.destination.kind == "folder"
    assert "would write the files of another feed" in reply.text and "shop/eram" not in reply.text
