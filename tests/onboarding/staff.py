"""A member of staff who fills in the pages' own forms, without a browser."""

import html
import json
import re
from html.parser import HTMLParser

from django.core.files.uploadedfile import SimpleUploadedFile

from feeds.models import Connection, Draft


class Forms(HTMLParser):
    """Each form of a page, with what it would send untouched."""

    def __init__(self, text):
        super().__init__()
        self.found, self._open = [], None
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name = attrs.get("name")
        is_sent = attrs.get("type") not in ("radio", "checkbox", "file") or "checked" in attrs
        if tag == "form":
            self.found.append((attrs, {}))
        elif tag in ("select", "textarea"):
            self._open = self.found[-1][1].setdefault(name, [])
            self._open.append("" if tag == "textarea" else None)
        elif tag == "option" and self._open is not None and ("selected" in attrs or self._open[-1] is None):
            self._open[-1] = attrs.get("value", "")
        elif tag == "input" and name and self.found and is_sent:
            self.found[-1][1].setdefault(name, []).append(attrs.get("value", "on" * ("checked" in attrs)))

    def handle_data(self, data):
        if self._open is not None and self.lasttag == "textarea":
            self._open[-1] += data.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None


class Staff:
    def __init__(self, client):
        self.client = client

    def open(self, url):
        reply = self.client.get(url, follow=True)
        assert reply.status_code == 200
        return reply

    def send(self, url, which, **changes):
        """Send the page's form that has a control, or a `data-path`, of this name."""
        page = self.open(url)
        attrs, data = next(one for one in Forms(page.text).found if which == one[0].get("data-path") or which in one[1])
        reply = self.client.post(attrs.get("hx-post") or attrs.get("action") or url, data | changes, follow=True)
        assert reply.status_code in (200, 204)
        return reply

    def press(self, url, **data):
        return self.client.post(url, data, follow=True)

    def onboard(self, partner, **changes):
        known = {"customer": "shop"} if Connection.objects.exists() else {"name": "Shop", "timezone": "London"}
        self.send("/onboard/", "timezone", partner=partner, **known | changes)
        return Connection.objects.latest("pk")

    def choose_folder(self, connection, **changes):
        url = f"/connections/{connection.pk}/destination/edit/?destination=folder"
        return self.send(url, "destination-path", save="", **{"destination-path": "out"} | changes)

    def upload(self, connection, content, name="lines.csv"):
        """The address of the new source's survey."""
        url = f"/customers/{connection.customer_id}/sources/upload/?connection={connection.pk}"
        return re.search(r'hx-get="([^"]*survey[^"]*)"', self.press(url, files=as_file(name, content)).text)[1]

    def draft(self, partner, content, name="lines.csv", **choices):
        """The address of a new connection's suggested mapping."""
        connection = self.onboard(partner)
        if connection.settings.route.needs_destination:
            self.choose_folder(connection)
        reply = self.send(self.upload(connection, content, name), "offer", **choices)
        assert Draft.objects.exists(), words(reply)
        return f"/drafts/{Draft.objects.latest('pk').pk}/"

    def edit(self, feed):
        return self.open(f"/feeds/{feed.pk}/mapping/").request["PATH_INFO"]

    def preview(self, draft):
        return words(self.open(f"{draft}preview/"))


def as_file(name, content):
    content = json.dumps(content) if isinstance(content, dict) else content
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)


def words(reply):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", reply.text)).split())
