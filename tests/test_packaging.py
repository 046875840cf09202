"""Feedport as it is installed, away from the checkout. The dependencies are those of this environment."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest
import yaml

from tests.support.servers import ROOT, program
from tests.support.shop import DAY, Folders, definition, orders

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
PROBE = """
import re, sys, feeds
from django.test import Client
from feeds.partners import PARTNERS
assert feeds.__file__.startswith(sys.prefix), feeds.__file__
assert all(kind.schema for partner in PARTNERS.values() for kind in partner.record_types.values())
client = Client(SERVER_NAME="localhost")
linked = re.findall('"(/static/[^"]+)"', client.get("/accounts/login/").text)
assert "/static/feedport/portal.css" in linked
assert {client.get(path).status_code for path in [*linked, "/api/v1/docs"]} == {200}
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it stands, committed elsewhere, so that what git ignores is missing here too."""
    folder, git = tmp_path_factory.mktemp("repository"), program("git")
    for name in ("feeds", "portal", "templates"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
        run(git, *step, cwd=folder)
    return folder


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_feedport_delivers_and_serves_pages(repository, tmp_path, way):
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    # A plain path, which does not bring along that environment's link to the checkout.
    (next(venv.glob("lib/*/site-packages")) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    package = f"git+file://{repository}"
    if way == "wheel":
        run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, repository)
        [package] = tmp_path.glob("*.whl")
    run(venv / "bin/python", *PIP[1:], "install", *OFFLINE, "--ignore-installed", "--no-compile", package)
    shop = Folders(tmp_path / "home")
    shop.write(orders(2))
    (tmp_path / "shop.yaml").write_text(yaml.safe_dump(definition()))
    env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "DJANGO_SETTINGS_MODULE")}

    for command in (["apply", "shop.yaml"], ["export", "shop/eram/sales", "--date", DAY], ["shell", "-c", PROBE]):
        run(venv / "bin/feedport", *command, cwd=tmp_path, env=env | {"FEEDPORT_HOME": str(shop.home)})

    assert len(shop.records()) == 2
