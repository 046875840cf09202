"""A Feedport that nobody has tuned is safe."""

import json
import os
import re
import stat

import httpx
from django.test import Client

from feeds.actions.pull.keys import MAX_FAILURES
from tests.safety.crawling import holding, pages
from tests.support.command import Feedport
from tests.support.servers import free_port, is_listening, wait_for
from tests.support.shop import DAY, definition, orders


def test_a_home_that_others_may_enter_gives_them_only_the_inbox_and_outbox(tmp_path, feedport):
    opened = Feedport(tmp_path / "open")
    opened.home.mkdir()
    opened.home.chmod(0o755)
    mask = os.umask(0o022)
    try:
        opened.write(orders(2) + f"9,{DAY} 11:00,A9,Mug,many,1\n")
        opened.apply(definition(allow_rejects="50%"))
        opened("export", "shop/eram/sales", "--date", DAY)
    finally:
        os.umask(mask)

    def is_open(path):
        return path == opened.home or (path.stat().st_mode & stat.S_IROTH and is_open(path.parent))

    files = [path for path in opened.home.rglob("*") if path.is_file() and path.stat().st_size and is_open(path)]
    assert {path.relative_to(opened.home).parts[0] for path in files} == {"inbox", "outbox", "definition.yaml"}
    keys = [key for one in (opened, feedport) for [key] in json.loads((one.home / "keys.json").read_text()).values()]
    assert len(set(keys)) == 4 and min(map(len, keys)) >= 50


def test_every_page_has_a_strict_policy_and_needs_nothing_that_it_forbids(shop, sign_in):
    shop.write(orders(1))
    shop.define()
    shop.go_live()
    shown = pages(sign_in("admin"), "/absent/") | pages(Client())
    assert len(shown) > 30
    for path, text in shown.items():
        assert "default-src 'self'" in text and "frame-ancestors 'none'" in text and "nosniff" in text, path
    assert holding(shown, r"unsafe-(inline|eval)|<style|<script(?![^>]*src=)|<\w[^<>]* (style|on[a-z]+)=") == {}


def test_behind_a_proxy_with_https_cookies_are_secure_and_throttles_count_each_visitor(feedport):
    def visitor(address):
        # The proxy adds the last address. Those before it are the visitor's to make up.
        forwarded = {"X-Forwarded-Proto": "https", "X-Forwarded-For": f"10.0.0.{next(made_up)}, {address}"}
        return {"Host": "feeds.example.com", "Origin": "https://feeds.example.com", **forwarded}

    def pull(address):
        return web.get("/pull/a/b/c.ndjson", headers=visitor(address), auth=("login", "guess")).status_code

    def is_throttled(address):
        form = {"login": f"{next(made_up)}@example.com", "password": "guess", "csrfmiddlewaretoken": token}
        reply = web.post("/accounts/login/", data=form, headers=visitor(address) | {"Cookie": f"csrftoken={token}"})
        return reply.status_code == 429 or "Too many" in reply.text

    port, made_up, site = free_port(), iter(range(250)), {"FEEDPORT_URL": "https://feeds.example.com"}
    assert "no issues" in feedport("check", "--deploy", "--fail-level", "WARNING", **site)
    with (
        feedport.start("gunicorn", "portal.wsgi", "--no-control-socket", "--bind", f"127.0.0.1:{port}", **site),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as web,
    ):
        wait_for(lambda: is_listening(port))
        assert web.get("/accounts/login/").headers["Location"].startswith("https://")
        assert web.get("/healthz", headers={"Host": "other.example.com"}).status_code == 400
        assert "DEBUG" not in web.get("/absent/", headers=visitor("192.0.2.1")).text
        page = web.get("/accounts/login/", headers=visitor("192.0.2.1"))
        assert "Secure" in page.headers["Set-Cookie"] and "max-age" in page.headers["Strict-Transport-Security"]
        token = re.search(r"csrftoken=(\w+)", page.headers["Set-Cookie"])[1]

        assert 429 in [pull("192.0.2.1") for _ in range(2 * MAX_FAILURES + 1)]  # a period may end on the way
        assert pull("192.0.2.2") == 401
        assert any(is_throttled("192.0.2.1") for _ in range(40))
        assert not is_throttled("192.0.2.2")
