from argparse import Namespace

from django.core.management import call_command

from feeds.actions.storage import the_archive
from feeds.management.base import FeedportCommand


class Command(FeedportCommand):
    help = "Set up or upgrade the database, and check the archive. Run it once before a new release starts."
    needs_database = False

    def run(self, options: Namespace) -> None:
        call_command("migrate", verbosity=0, skip_checks=True)
        the_archive().prepare()
        self.say(f"The database is up to date, and the archive is {the_archive()}")
