import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configure import apply_definition
from feeds.actions.lookup import find_customer
from feeds.actions.storage import inbox
from feeds.definition.checks import notices
from feeds.definition.file import DefinitionFile
from feeds.management.base import FeedportCommand


class Command(FeedportCommand):
    help = "Create or replace each source, connection and feed that a definition file names. All or nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def run(self, options: Namespace) -> None:
        file = DefinitionFile(options.file, os.environ)
        definition = file.read()
        with file.naming_lines():
            feeds = apply_definition(COMMAND_LINE, definition)
        files = inbox(find_customer(definition.customer))
        files.prepare()
        self.say(f"Applied {options.file}. The inbox is {files}")
        for feed in feeds:
            assert feed.latest
            waits = ", which takes over once a dry run of it passes" if feed.latest != feed.version else ""
            self.say(f"{feed}: {feed.latest}{waits}")
            for notice in notices(feed.latest.frozen):
                self.say(f"  {notice}")
