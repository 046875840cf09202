import logging
import threading
import time
from argparse import ArgumentParser, Namespace

from django.db import connection
from rich.console import Console

from feeds.actions.actor import COMMAND_LINE, CUSTOMER_ROLES, Role
from feeds.actions.lookup import find_customer
from feeds.actions.wake import without_waking
from feeds.base.errors import FeedportError, Refused
from feeds.demo.fetcher import Fetcher
from feeds.demo.history import STAFF, carry_on, clear_if_interrupted, play
from feeds.demo.shops import BERGLAUF, HARBOUR
from feeds.management.base import FeedportCommand
from feeds.management.processes import check_port, serve
from feeds.models import Customer
from portal.accounts.models import User
from portal.accounts.people import add_person, generate_password

# The operator's shop is the one with a failed day to mend.
SHOP_OF_ROLE = {Role.OPERATOR: BERGLAUF.slug, Role.VIEWER: HARBOUR.slug}
SECONDS_BETWEEN_LOOKS = 1800
logger = logging.getLogger(__name__)


class Command(FeedportCommand):
    help = "Make up shops, run their last weeks for real, and start Feedport."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--days", type=int, default=14, choices=range(1, 91), metavar="1-90", help="of history")
        parser.add_argument("--no-serve", action="store_true", help="make the data, and stop")

    def run(self, options: Namespace) -> None:
        if not options.no_serve:
            check_port(options.port)
        clear_if_interrupted()
        fetcher = Fetcher(STAFF)
        if Customer.objects.filter(slug=HARBOUR.slug).exists():
            carry_on(fetcher)
        elif Customer.objects.exists():
            raise Refused(
                "This Feedport has customers of its own.", "Set FEEDPORT_HOME to an empty folder for the demo."
            )
        else:
            with Console(stderr=True).status("Making up the shops") as status, without_waking():
                play(options.days, lambda day: status.update(f"Delivering the days up to {day}"))
        sign_ins = "\n".join(self._sign_in(role) for role in Role)
        if options.no_serve:
            self.say(sign_ins)
        else:
            threading.Thread(target=_keep_going, args=[fetcher], daemon=True).start()
            serve(options.port, lambda address: self.say(f"Feedport is at {address}. Sign in as:\n{sign_ins}"))

    def _sign_in(self, role: Role) -> str:
        email = f"{role}@demo.example"
        customer = find_customer(SHOP_OF_ROLE[role]) if role in CUSTOMER_ROLES else None
        user = User.objects.filter(email=email).first() or add_person(COMMAND_LINE, email, role, customer)
        return f"  {email:<24}{generate_password(COMMAND_LINE, user)}"


def _keep_going(fetcher: Fetcher) -> None:
    """Without new files, every feed of a demo that is left running would be held the next morning."""
    while True:
        time.sleep(SECONDS_BETWEEN_LOOKS)
        try:
            with COMMAND_LINE.scope():
                carry_on(fetcher)
        except FeedportError as error:  # whoever tries the demo may change or erase its shops
            logger.warning("The demo's shops could not carry on: %s", error)
        finally:
            connection.close()
