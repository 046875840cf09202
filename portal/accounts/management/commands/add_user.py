from argparse import ArgumentParser, Namespace

from feeds.actions.actor import COMMAND_LINE, Role
from feeds.actions.lookup import find_customer
from feeds.management.base import FeedportCommand
from portal.accounts.people import add_person, generate_password


class Command(FeedportCommand):
    help = "Add a person, such as the first admin, and print a generated password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--role", choices=Role.values, required=True)
        parser.add_argument("--customer", help="the customer of an operator or viewer")

    def run(self, options: Namespace) -> None:
        customer = find_customer(options.customer) if options.customer else None
        user = add_person(COMMAND_LINE, options.email, Role(options.role), customer)
        self.say(f"Added {user.email} with the password {generate_password(COMMAND_LINE, user)}")
