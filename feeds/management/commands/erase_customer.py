from argparse import ArgumentParser, Namespace

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.lookup import find_customer
from feeds.actions.upkeep.customers import erase_customer
from feeds.management.base import FeedportCommand


class Command(FeedportCommand):
    help = "Delete a customer with its settings, history, people and files. This cannot be undone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("customer")
        parser.add_argument("--confirm", required=True, metavar="CUSTOMER", help="the customer's name again")

    def run(self, options: Namespace) -> None:
        left = erase_customer(COMMAND_LINE, find_customer(options.customer), options.confirm)
        self.say(f"Erased {options.customer}. Files in partners' destinations and in backups are as they were.")
        for text in left:
            self.say(text)
