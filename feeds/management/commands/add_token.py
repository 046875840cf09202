from argparse import ArgumentParser, Namespace

from feeds.actions.actor import COMMAND_LINE, Role
from feeds.actions.lookup import find_customer
from feeds.actions.tokens import add_token
from feeds.management.base import FeedportCommand


class Command(FeedportCommand):
    help = "Make a token for the API, and print it. It is never shown again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="what it is for, such as airflow")
        parser.add_argument("--role", choices=Role.values, required=True)
        parser.add_argument("--customer", help="the customer of an operator or viewer")
        parser.add_argument("--days", type=int, help="how long it lasts; by default, until it is revoked")

    def run(self, options: Namespace) -> None:
        customer = find_customer(options.customer) if options.customer else None
        self.say(add_token(COMMAND_LINE, options.name, Role(options.role), customer, options.days)[1])
