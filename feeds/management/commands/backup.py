import os
import shutil
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from django.conf import settings

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.upkeep.backup import back_up
from feeds.base.errors import Refused
from feeds.management.base import FeedportCommand
from portal import environment


class Command(FeedportCommand):
    help = "Write the database, archive, inboxes and outboxes to one zip file. Feedport may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--no-files", action="store_true", help="only the database")

    def run(self, options: Namespace) -> None:
        path: Path = options.file
        if path.exists():
            raise Refused(f"{path} exists already.", "Choose another name.")
        try:
            # Under its name only when it is whole, and for its owner only.
            with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
                unfinished = Path(folder, "backup")
                unfinished.touch(0o600)
                with unfinished.open("wb") as file:
                    contents = back_up(COMMAND_LINE, file, with_files=not options.no_files)
                    file.flush()
                    os.fsync(file.fileno())
                unfinished.replace(path)
            self.say(f"Wrote {contents.rows:,} rows and {contents.files:,} files to {path}")
            if environment.ENCRYPTION_KEYS.is_set:
                self.say("Restoring it needs today's FEEDPORT_ENCRYPTION_KEYS.")
            else:
                keys = shutil.copy(settings.HOME / environment.KEYS_FILE, f"{path}.keys")
                self.say(f"Restoring it needs {keys}, which unlocks its credentials. Keep the two apart.")
        except OSError as error:
            raise Refused(f"{path} cannot be written: {error.strerror}.", "Check the folder and its space.") from None
