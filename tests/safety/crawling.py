"""All that a person or a token can read."""

import html
import re
from itertools import product

from django.apps import apps

from feeds.models import Connection, Customer, Feed, Source
from tests.portal.test_every_endpoint import endpoints

LINK = re.compile(r'(?:href|hx-get)="(/(?!/|static/)[^"?#]*)')


def pages(client, *starts):
    """The text of each page that links lead to, with its headers, by its path."""
    found, waiting = {}, ["/", *starts]
    while waiting:
        if (path := waiting.pop()) not in found:
            reply = client.get(path)
            found[path] = text = f"{reply.headers} {reply.getvalue().decode(errors='replace')}"
            waiting += map(html.unescape, LINK.findall(text))
            waiting += LINK.findall(f'href="{reply.get("Location", "")}')
    return found


def api_replies(client):
    """The text of each GET that succeeds, for every stored row that its path can name."""
    values = {
        name: list(model.objects.values_list("pk", flat=True))
        for name, model in apps.get_app_config("feeds").models.items()
    }
    values["customer"] = list(Customer.objects.values_list("slug", flat=True))
    for model in (Source, Connection, Feed):
        values[model.__name__.lower()] = set(model.objects.values_list("name", flat=True))
    found = {}
    for method, pattern, _ in endpoints():
        names = re.findall(r"\{(?:path:)?(\w+)\}", pattern)
        for chosen in product(*(values.get(name, []) for name in names)) if method == "get" else []:
            path = "/api/v1" + re.sub(r"\{[^}]+\}", "{}", pattern).format(*chosen)
            if (reply := client.get(path)).status_code == 200:
                found[path] = reply.getvalue().decode(errors="replace")
    return found


def holding(texts, pattern):
    """Where the pattern is found, with the words around it."""
    found = {place: re.search(pattern, text) for place, text in texts.items()}
    return {place: one.string[max(one.start() - 80, 0) : one.end() + 40] for place, one in found.items() if one}
