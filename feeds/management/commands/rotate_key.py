import secrets
from argparse import Namespace

from django.conf import settings

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.upkeep.keys import rotate_keys
from feeds.base.errors import Refused
from feeds.management.base import FeedportCommand
from feeds.management.processes import in_home
from portal import environment


class Command(FeedportCommand):
    help = "Encrypt every stored secret with the first of FEEDPORT_ENCRYPTION_KEYS or, without that, with a new key."

    def run(self, options: Namespace) -> None:
        if environment.ENCRYPTION_KEYS.is_set:
            self._rotate()
            self.say("Only the first of FEEDPORT_ENCRYPTION_KEYS is needed now. Older backups need the others.")
            return
        # A running Feedport would go on with the key that it read at its start.
        with in_home(alone=True):
            new = secrets.token_urlsafe(48)
            _use([new, *settings.ENCRYPTION_KEYS])
            self._rotate()
            _use([new])

    def _rotate(self) -> None:
        rotation = rotate_keys(COMMAND_LINE)
        self.say(f"Secrets encrypted again: {rotation.rotated:,}")
        if rotation.unreadable:
            places = "\n- ".join(["No key here opens what is stored in:", *rotation.unreadable[:20]])
            raise Refused(f"{places}\nAdd the key that it was stored with, and run this again.")


def _use(keys: list[str]) -> None:
    stored = environment.read_keys_file(settings.HOME / environment.KEYS_FILE)
    environment.write_keys_file(settings.HOME, stored | {environment.ENCRYPTION_KEYS.name: keys})
    settings.ENCRYPTION_KEYS = keys
