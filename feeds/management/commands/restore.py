from argparse import ArgumentParser, Namespace
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.upkeep.backup import refuse_unless_empty, restore_backup
from feeds.base.errors import Refused
from feeds.management.base import FeedportCommand
from portal import environment


class Command(FeedportCommand):
    help = "Fill an empty home or database from a backup. Start Feedport afterwards."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def run(self, options: Namespace) -> None:
        refuse_unless_empty()
        keys = Path(f"{options.file}.keys")
        try:
            if keys.exists() and not environment.ENCRYPTION_KEYS.is_set:
                _adopt(keys)
            contents = restore_backup(COMMAND_LINE, options.file)
        except OSError as error:
            raise Refused(f"{error.filename or options.file} cannot be used: {error.strerror}.") from None
        self.say(f"Restored {contents.rows:,} rows and {contents.files:,} files.")


def _adopt(path: Path) -> None:
    try:
        keys = environment.read_keys_file(path)
    except ImproperlyConfigured as error:
        raise Refused(str(error)) from None
    environment.write_keys_file(settings.HOME, keys)
    settings.ENCRYPTION_KEYS = keys[environment.ENCRYPTION_KEYS.name]
