from argparse import ArgumentParser, Namespace

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring.stages import go_live
from feeds.actions.lookup import find_connection
from feeds.management.base import FeedportCommand


class Command(FeedportCommand):
    help = "Put a connection on the schedule, if its checklist is met."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("connection", metavar="CUSTOMER/CONNECTION")
        parser.add_argument("--confirmed-by", required=True, help="who at the partner confirmed the test files")

    def run(self, options: Namespace) -> None:
        connection = find_connection(options.connection)
        go_live(COMMAND_LINE, connection, options.confirmed_by)
        self.say(f"{connection} is live.")
