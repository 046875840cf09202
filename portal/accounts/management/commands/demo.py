from argparse import ArgumentParser, Namespace
from datetime import timedelta

from django.utils import timezone
from rich.console import Console

from feeds.actions.actor import COMMAND_LINE, CUSTOMER_ROLES, Role
from feeds.actions.lookup import find_customer
from feeds.actions.wake import without_waking
from feeds.base.errors import Refused
from feeds.demo.history import play, supply_files
from feeds.demo.shops import BERGLAUF, HARBOUR, SHOPS
from feeds.management.base import FeedportCommand
from feeds.management.processes import check_port, serve
from feeds.models import Customer
from portal.accounts.models import User
from portal.accounts.people import add_person, generate_password

# The operator's shop is the one with a failed day to mend.
SHOP_OF_ROLE = {Role.OPERATOR: BERGLAUF.slug, Role.VIEWER: HARBOUR.slug}


class Command(FeedportCommand):
    help = "Make up shops, run their last weeks for real, and start Feedport."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--days", type=int, default=21, choices=range(1, 91), metavar="1-90", help="of history")
        parser.add_argument("--no-serve", action="store_true", help="make the data, and stop")

    def run(self, options: Namespace) -> None:
        if not options.no_serve:
            check_port(options.port)
        if latest := Customer.objects.filter(slug__in=[shop.slug for shop in SHOPS]).order_by("created_at").first():
            supply_files(max(latest.created_at, timezone.now() - timedelta(days=90)).date())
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
            serve(options.port, lambda address: self.say(f"Feedport is at {address}. Sign in as:\n{sign_ins}"))

    def _sign_in(self, role: Role) -> str:
        email = f"{role}@demo.example"
        customer = find_customer(SHOP_OF_ROLE[role]) if role in CUSTOMER_ROLES else None
        user = User.objects.filter(email=email).first() or add_person(COMMAND_LINE, email, role, customer)
        return f"  {email:<24}{generate_password(COMMAND_LINE, user)}"
