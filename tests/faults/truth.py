"""What the shop has sold. Each revision of a day has other orders, and every record tells its revision."""

import random
from decimal import Decimal


class Truth:
    def __init__(self, seed, days):
        self.seed, self.days = seed, days
        self.changed_at = {day: [] for day in days}

    def revision_at(self, day, moment):
        return sum(changed <= moment for changed in self.changed_at[day])

    def orders(self, day, revision):
        """Ids and amounts. No revision has under half the orders of another, so none is held."""
        chance = random.Random(f"{self.seed} {day} {revision}")
        count = chance.randint(20, 38)
        return [(f"{day}/{revision}/{number}", Decimal(chance.randint(1, 99999)) / 100) for number in range(count)]

    def csv(self, day, revision):
        lines = [f"{order},{day} 10:00:00,A1,Mug,1,{price}\n" for order, price in self.orders(day, revision)]
        return "order,at,sku,name,quantity,price\n" + "".join(lines)


def origin(order):
    day, revision, _ = order.split("/")
    return day, int(revision)
