from argparse import ArgumentParser, Namespace

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.destinations import policies
from feeds.actions.destinations.keyring import public_key
from feeds.actions.lookup import find_connection
from feeds.destinations.sftp import Sftp
from feeds.management.base import FeedportCommand


class Command(FeedportCommand):
    help = "Print what a destination's owner must set up: policies and their commands, or the SFTP public key."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("connection", metavar="CUSTOMER/CONNECTION")
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument(
            "--diff", action="store_true", help="show how the partner's policy would change the bucket's"
        )
        choice.add_argument("--apply", action="store_true", help="show that, and apply it")

    def run(self, options: Namespace) -> None:
        connection = find_connection(options.connection)
        if options.diff or options.apply:
            proposal = policies.propose(COMMAND_LINE, connection)
            self.say("\n".join(proposal.lines) if proposal.is_needed else "The bucket's policy has it already.")
            if options.apply:
                policies.apply_policy(COMMAND_LINE, connection, proposal.digest)
                self.say("Applied.")
        elif isinstance(connection.settings.destination, Sftp):
            self.say(public_key(COMMAND_LINE, connection.customer))
        else:
            instructions = policies.instructions(COMMAND_LINE, connection)
            blocks = [
                f"# {instruction.title}\n# {instruction.note}\n{instruction.text}\n\n{instruction.command}"
                for instruction in instructions
            ]
            self.say("\n\n".join(blocks) or "This destination needs no policy.")
