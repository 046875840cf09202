from datetime import UTC, datetime

import pytest
import time_machine

from tests.partners.boxalino.store import Store
from tests.support.boxalino import boxalino_server


@pytest.fixture
def boxalino():
    with boxalino_server() as server:
        yield server


@pytest.fixture
def store(home):
    with time_machine.travel(datetime(2024, 6, 13, 8, 0, 0, 250_000, UTC), tick=False) as clock:
        yield Store(home, clock)
