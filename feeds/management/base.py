"""What Feedport's commands share: a database that is ready, and errors as messages."""

import os
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.db import OperationalError

from feeds.actions.actor import COMMAND_LINE
from feeds.base.errors import FeedportError
from feeds.management.database import prepare_database


class FeedportCommand(BaseCommand):
    requires_system_checks = []
    suppressed_base_arguments = {
        *(
            "--version",
            "--verbosity",
            "--settings",
            "--pythonpath",
            "--traceback",
            "--no-color",
            "--force-color",
        )
    }
    needs_database = True

    def create_parser(self, prog_name: str, subcommand: str, **options: Any) -> CommandParser:
        return super().create_parser(prog_name, subcommand.replace("_", "-"), **options)

    def add_arguments(self, parser: ArgumentParser) -> None:
        pass

    def run(self, options: Namespace) -> int | None:
        """Do the command, and give its exit status."""
        raise NotImplementedError

    def say(self, text: str) -> None:
        self.write(printable(text))

    def write(self, text: str) -> None:
        try:
            self.stdout.write(text)
            self.stdout.flush()
        except BrokenPipeError:
            # The reader, such as `head`, has seen enough. The work goes on, so that the exit status stays true.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def handle(self, *_: str, **options: Any) -> None:
        try:
            if self.needs_database:
                prepare_database()
            with COMMAND_LINE.scope():
                status = self.run(Namespace(**options))
        except FeedportError as error:
            self.stderr.write(printable(str(error)))
            status = 1
        except OperationalError as error:
            self.stderr.write(f"The database cannot be used: {str(error).splitlines()[0]}. Check DATABASE_URL.")
            status = 1
        except KeyboardInterrupt:
            status = 130
        if status:
            sys.exit(status)


def printable(text: str) -> str:
    """Text from a customer's file must not steer the terminal."""
    return "".join(
        character if character.isprintable() or character == "\n" else ascii(character)[1:-1] for character in text
    )
