from argparse import ArgumentParser, Namespace

from feeds.actions.upkeep.health import PARTS, readiness
from feeds.base.errors import Refused, suggest
from feeds.management.base import FeedportCommand


class Command(FeedportCommand):
    help = "Say whether each part of Feedport is working. Exit 0 only when all are."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")

    def run(self, options: Namespace) -> int:
        if unknown := [part for part in options.parts if part not in PARTS]:
            raise Refused(f"There is no part '{unknown[0]}'.", suggest(unknown[0], PARTS))
        parts = readiness(options.parts or PARTS)
        for part, is_ready in parts.items():
            self.say(f"{part}: {'ready' if is_ready else 'NOT READY'}")
        return 0 if all(parts.values()) else 1
