"""The `feedport` command, which `manage.py` runs too."""

import atexit
import gc
import io
import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

LEAN = ("export", "validate")
USAGE = """\
Usage: feedport COMMAND [--help]

  demo            Start made-up shops with real history
  up              Run web, workers and beat together
  add-user        Add a person, such as the first admin
  add-token       Make a token for the API
  apply           Create or replace what a definition file names
  dump            Write a customer's definition file
  check-access    Test a connection's destination
  policy          Print or apply the policy that lets a partner read
  export          Run a feed here and now
  go-live         Put a connection on the schedule
  validate        Check JSON Lines files against a schema

For operators:

  prepare         Set up or upgrade the database, and check the archive
  ready           Say whether each part is working
  backup          Write everything to one file
  restore         Fill an empty Feedport from that file
  rotate-key      Encrypt stored secrets with a new key
  erase-customer  Delete all that is held of a customer

`feedport help` lists Django's own commands too."""


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(USAGE)
        return
    # A dump is a UTF-8 file, and a name must not stop a command, whatever the locale says.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    command, *arguments = sys.argv[1:]
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.lean_settings" if command in LEAN else "portal.settings")
    # Nothing here multiplies matrices, and starting their threads takes time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Loading makes many objects and little garbage. Looking for it as often as usual takes a tenth of the start.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        __import__(os.environ["DJANGO_SETTINGS_MODULE"])
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    # A module's name cannot hold the hyphen of go-live.
    module = command if command.startswith("-") else command.replace("-", "_")
    execute_from_command_line(["feedport", module, *arguments])
