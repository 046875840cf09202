"""The shops' catalogues and daily files. The same shop and day always give the same rows."""

import csv
import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from random import Random

Row = dict[str, object]
BUSY_BY_WEEKDAY = (1.0, 0.92, 0.9, 0.97, 1.05, 1.3, 1.42)
BUSY_BY_HOUR = (2, 1, 1, 1, 1, 1, 2, 4, 6, 7, 8, 8, 9, 9, 8, 7, 7, 8, 10, 12, 13, 11, 7, 4)


@dataclass(frozen=True)
class Product:
    sku: str
    model: str
    name: str
    variant: str
    brand: str
    category: str
    price: Decimal

    @property
    def url(self) -> str:
        return f"/products/{self.model.lower()}"


@dataclass(frozen=True)
class Shop:
    slug: str
    orders_a_day: int
    brands: tuple[str, ...]
    variants: tuple[str, ...]
    goods: Mapping[str, Mapping[str, int]]  # category path, then each product's usual price

    @cached_property
    def products(self) -> list[Product]:
        chance, products = Random(self.slug), list[Product]()
        for category, goods in self.goods.items():
            for name, usual_price in goods.items():
                for brand in chance.sample(self.brands, 2):
                    model = f"{brand[:2].upper()}{1000 + len(products)}"
                    price = round(usual_price * chance.uniform(0.8, 1.3)) - Decimal("0.05")
                    products += [
                        Product(f"{model}-{number}", model, f"{brand} {name}", variant, brand, category, price)
                        for number, variant in enumerate(chance.sample(self.variants, chance.randint(1, 3)), 1)
                    ]
        chance.shuffle(products)
        return products

    def catalogue(self) -> Iterator[Row]:
        for product in sorted(self.products, key=lambda product: product.sku):
            yield {**vars(product), "url": product.url, "stock": Random(product.sku).randint(0, 120)}

    def order_lines(self, day: date) -> Iterator[Row]:
        chance = Random(f"{self.slug} {day}")
        count = self._busyness(day, chance)
        seconds = [hour * 3600 + chance.randrange(3600) for hour in chance.choices(range(24), BUSY_BY_HOUR, k=count)]
        for number, second in enumerate(sorted(seconds), 1):
            order = {
                "order_id": f"{day:%y%m%d}{number:04d}",
                "placed_at": datetime.combine(day, time()) + timedelta(seconds=second),
                "status": "cancelled" if chance.random() < 0.02 else "paid",
                "customer_id": f"C{chance.randint(1, self.orders_a_day * 30):06d}",
            }
            for product in dict.fromkeys(self._popular(chance, chance.choice((1, 1, 1, 2, 2, 3, 5)))):
                yield order | {
                    "sku": product.sku,
                    "product": f"{product.name}, {product.variant}",
                    "brand": product.brand,
                    "category": product.category.rpartition(" > ")[2],
                    "quantity": chance.choice((1, 1, 1, 1, 2, 2, 4)),
                    "unit_price": product.price,
                }

    def page_views(self, day: date) -> Iterator[Row]:
        chance = Random(f"{self.slug} {day} views")
        for rank, product in enumerate(self.products, 3):
            views = round(self._busyness(day, chance) * 12 / rank)
            if views and chance.random() < 0.93:
                shown = {"sku": product.sku, "brand": product.brand, "category": product.category.rpartition(" > ")[2]}
                yield {"day": day, "path": f"{product.url}?variant={product.sku}", "views": views, **shown}

    def searches(self, day: date) -> Iterator[Row]:
        chance = Random(f"{self.slug} {day} searches")
        for term in (*self.brands, *(name for goods in self.goods.values() for name in goods)):
            results = sum(term in product.name for product in self.products)
            if count := max(round(chance.gauss(12, 9)), 0):
                yield {"day": day, "term": term.lower(), "searches": count, "results": results}

    def _busyness(self, day: date, chance: Random) -> int:
        return round(self.orders_a_day * BUSY_BY_WEEKDAY[day.weekday()] * chance.uniform(0.92, 1.08))

    def _popular(self, chance: Random, count: int) -> list[Product]:
        return [self.products[int(chance.random() ** 2.5 * len(self.products))] for _ in range(count)]


def as_csv(rows: list[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


HARBOUR = Shop(
    "harbour",
    420,
    ("Tidewater", "Northlight", "Oakum", "Saltmarsh", "Kiln Lane"),
    ("white", "slate", "moss", "ochre", "navy"),
    {
        "Home > Kitchen": {"enamel mug": 9, "stoneware bowl": 14, "chef's knife": 58, "cafetière": 32, "apron": 24},
        "Home > Bedroom": {"linen duvet cover": 120, "wool throw": 85, "pillowcase": 18, "bedside lamp": 64},
        "Home > Bathroom": {"bath towel": 26, "soap dish": 11, "bath mat": 29},
        "Garden > Tools": {"hand trowel": 16, "watering can": 38, "secateurs": 31},
        "Garden > Furniture": {"folding chair": 74, "bistro table": 139, "storm lantern": 27},
    },
)
BERGLAUF = Shop(
    "berglauf",
    160,
    ("Firn", "Gratweg", "Talwind"),
    ("S", "M", "L", "XL"),
    {
        "Laufen > Bekleidung": {"Laufjacke": 130, "Laufhose": 65, "Funktionsshirt": 40, "Mütze": 22},
        "Wandern > Ausrüstung": {"Rucksack": 110, "Trinkflasche": 19, "Wanderstöcke": 79},
    },
)
PAPERBARK = Shop(
    "paperbark",
    90,
    ("Inkwell", "Foolscap", "Quire"),
    ("plain", "ruled", "dotted"),
    {"Stationery > Paper": {"notebook": 18, "sketch pad": 24, "diary": 35, "letter set": 16}},
)
SHOPS = (HARBOUR, BERGLAUF, PAPERBARK)
