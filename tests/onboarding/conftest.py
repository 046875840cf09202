import threading

import pytest
from django.db import connections
from django_scopes import scopes_disabled

from feeds.actions import wake
from feeds.actions.running.lease import claim
from feeds.actions.running.work import attempt
from tests.onboarding.staff import Staff


@pytest.fixture
def worker(home, monkeypatch):
    """Runs are done in the background, as a woken worker would do them."""
    threads = []

    def work():
        with scopes_disabled():
            while lease := claim():
                attempt(lease)
        connections.close_all()

    def send(count):
        threads.append(thread := threading.Thread(target=work))
        thread.start()

    monkeypatch.setattr(wake, "_send", send)
    yield
    for thread in threads:
        thread.join()


@pytest.fixture
def staff(sign_in):
    return Staff(sign_in("staff"))
