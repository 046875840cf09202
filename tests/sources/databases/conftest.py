import pytest

from tests.support.databases import empty_database
from tests.support.mariadb import mariadb_server


@pytest.fixture(scope="session")
def mariadb(tmp_path_factory):
    with mariadb_server(tmp_path_factory.mktemp("mariadb")) as port:
        yield port


@pytest.fixture
def database(request, home):
    with empty_database(request.param, request) as database:
        yield database


def pytest_generate_tests(metafunc):
    """A test that takes `database` runs on every kind, unless it names its own in a `kinds` attribute."""
    if "database" in metafunc.fixturenames:
        every = ("sqlite", "postgresql", "mysql", "sqlalchemy", "bigquery")
        metafunc.parametrize("database", getattr(metafunc.function, "kinds", every), indirect=True)
