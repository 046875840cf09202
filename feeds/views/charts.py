"""A feed's two charts, as marks for a template to draw in SVG. Across is in per cent, and down in pixels."""

import math
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import F, Max

from feeds.models import Feed
from feeds.views.grid import Row

TOP, BOTTOM = 14, 124


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    words: str
    tone: str = ""

    @property
    def height(self) -> float:
        return round(BOTTOM - self.y, 1)


@dataclass(frozen=True)
class Chart:
    marks: list[Mark]
    levels: list[Mark]
    days: list[date]

    @property
    def bar_width(self) -> float:
        return round(70 / len(self.days), 2)


def records_chart(row: Row) -> Chart:
    days = list(row.cells)
    top = _round_up(max(cell.records for cell in row.cells.values()))
    marks = [
        Mark(_across(day, days, 0.15), _down(cell.records / top), cell.words)
        for day, cell in row.cells.items()
        if cell.records
    ]
    return Chart(marks, [Mark(0, _down(share), f"{round(top * share):,}") for share in (0, 0.5, 1)], days)


def timing_chart(feed: Feed, days: list[date]) -> Chart:
    """How long before or after its deadline each day arrived. Of several in a day, the latest."""
    arrived = feed.deliveries.filter(date__range=(days[0], days[-1]), due_at__isnull=False, settled_at__isnull=False)
    margins = arrived.values_list("date").annotate(margin=Max(F("settled_at") - F("due_at")))
    hours = {day: margin / timedelta(hours=1) for day, margin in margins}
    low, high = math.floor(min([*hours.values(), -1])), math.ceil(max([*hours.values(), 1]))

    def down(value: float) -> float:
        return _down((value - low) / (high - low))

    marks = [
        Mark(
            _across(day, days, 0.5),
            down(value),
            f"{day.day} {day:%b}: {_margin(value)}",
            "bad" if value > 0 else "good",
        )
        for day, value in hours.items()
    ]
    ends = [Mark(0, down(value), _margin(value)) for value in (low, high) if abs(down(value) - down(0)) > 12]
    return Chart(marks, [*ends, Mark(0, down(0), "Deadline", "deadline")], days)


def _margin(hours: float) -> str:
    amount = f"{abs(hours):.1f}".removesuffix(".0") + " h" if abs(hours) >= 1 else f"{abs(hours) * 60:.0f} min"
    return f"{amount} {'late' if hours > 0 else 'early'}"


def _across(day: date, days: list[date], within: float) -> float:
    return round(((day - days[0]).days + within) / len(days) * 100, 2)


def _down(share: float) -> float:
    return round(BOTTOM - share * (BOTTOM - TOP), 1)


def _round_up(count: int) -> int:
    """To a round number whose half is one too."""
    step = 2 * int(10 ** max(len(str(count)) - 2, 0)) * (5 if str(count)[0] > "2" else 1)
    return max(math.ceil(count / step), 1) * step
