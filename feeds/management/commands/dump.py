from argparse import ArgumentParser, Namespace

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring.dump import dump_definition
from feeds.actions.lookup import find_customer
from feeds.management.base import FeedportCommand


class Command(FeedportCommand):
    help = "Write a customer's definition file, with secrets as ${NAME}."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("customer")

    def run(self, options: Namespace) -> None:
        self.write(dump_definition(COMMAND_LINE, find_customer(options.customer)))
