from argparse import ArgumentParser, Namespace

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.destinations.connection_tests import try_connection
from feeds.actions.lookup import find_connection
from feeds.base.checks import Outcome
from feeds.management.base import FeedportCommand

WORDS = {Outcome.PASSED: "ok", Outcome.UNCHECKED: "not checked", Outcome.WARNING: "warning", Outcome.FAILED: "FAILED"}


class Command(FeedportCommand):
    help = "Try each right that a connection's runs need. Exit 0 unless one fails."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("connection", metavar="CUSTOMER/CONNECTION")

    def run(self, options: Namespace) -> int:
        result = try_connection(COMMAND_LINE, find_connection(options.connection))
        for check in result.checks:
            self.say(f"{WORDS[check.outcome]:<12}{check.title}: {check.detail} {check.fix}".rstrip())
        return 1 if result.failures else 0
