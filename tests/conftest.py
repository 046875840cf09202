import gc
import shutil

import pytest
from django.core.cache import cache
from django.db.models.signals import post_migrate
from django_scopes import scopes_disabled
from hypothesis import settings as hypothesis

from tests.support import servers
from tests.support.command import Feedport
from tests.support.gcs import gcs_emulator
from tests.support.shop import Shop

pytest_plugins = ["tests.support.pages"]

hypothesis.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
hypothesis.load_profile("seeded")


def pytest_collection_finish():
    from django.contrib.contenttypes.management import create_contenttypes

    # Feedport uses neither, and Django would make them all again after each test.
    post_migrate.disconnect(create_contenttypes)
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    gc.freeze()  # all that is imported stays, so it need not be searched for garbage


@pytest.fixture
def home(transactional_db, settings, tmp_path):
    """An empty Feedport in this process. The test itself may see every customer; requests may not."""
    settings.HOME = tmp_path / "home"
    settings.HOME.mkdir()
    cache.clear()
    with scopes_disabled():
        yield settings.HOME


@pytest.fixture
def shop(home):
    return Shop(home)


@pytest.fixture(scope="session")
def _prepared_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("prepared")
    Feedport(home)("migrate")
    return home


@pytest.fixture
def feedport(_prepared_home, tmp_path):
    return Feedport(shutil.copytree(_prepared_home, tmp_path / "feedport"))


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with servers.minio_server(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(scope="session")
def emulator():
    with gcs_emulator() as url:
        yield url


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres_server() as server:
        yield server


@pytest.fixture
def redis_url(tmp_path):
    with servers.redis_server(tmp_path) as url:
        yield url
