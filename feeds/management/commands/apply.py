import json
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring.applying import apply_and_report
from feeds.actions.lookup import find_customer
from feeds.actions.storage import inbox
from feeds.definition.file import DefinitionFile
from feeds.management.base import FeedportCommand
from feeds.models import AuditEntry


class Command(FeedportCommand):
    help = "Create or replace each source, connection and feed that a definition file names. All or nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--dry-run", action="store_true", help="only show what would change")

    def run(self, options: Namespace) -> None:
        file = DefinitionFile(options.file, os.environ)
        definition = file.read()
        with file.naming_lines():
            applied = apply_and_report(COMMAND_LINE, definition, dry_run=options.dry_run)
        if options.dry_run:
            self._show_changes(applied.changes)
        else:
            files = inbox(find_customer(definition.customer))
            files.prepare()
            self.say(f"Applied {options.file}. The inbox is {files}")
        for one in applied.feeds:
            would = "would get " if options.dry_run and one.is_new_version else ""
            waits = ", which takes over once a dry run of it passes" if one.waits_for_dry_run else ""
            self.say(f"{one.feed}: {would}version {one.version}{waits}")
            for notice in one.notices:
                self.say(f"  {notice}")

    def _show_changes(self, entries: list[AuditEntry]) -> None:
        self.say("Nothing was saved. Applying it would have:" if entries else "Nothing would change.")
        for entry in entries:
            self.say(f"- {entry.action} {entry.subject}")
            for place, *sides in entry.changes:
                before, after = (
                    "(not set)" if side is None else json.dumps(side, ensure_ascii=False) for side in sides
                )
                self.say(f"    {place}: {before} -> {after}")
