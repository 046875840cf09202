from argparse import ArgumentParser, Namespace

from feeds.management.base import FeedportCommand
from feeds.management.processes import serve


class Command(FeedportCommand):
    help = "Run web, workers and beat together, on loopback."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    def run(self, options: Namespace) -> None:
        serve(options.port, lambda address: self.say(f"Feedport is at {address}. Ctrl-C stops it."))
