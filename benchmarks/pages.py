"""Pages and the API through gunicorn, with a thousand feeds and a year of runs; and the mapping preview."""

from statistics import median, quantiles

from benchmarks import data, shops
from benchmarks.exports import ORDERS, Shape, define
from benchmarks.measure import fresh_feedport, inside, portal, seconds_of, table
from benchmarks.workers import CUSTOMERS, deliver_all, with_feeds_due

REQUESTS = 20
SLOWEST_SHOWN = 6
GIGABYTE_OF_ORDERS = 4.3 * ORDERS


def on_postgresql(options):
    a_thousand_feeds(options, "PostgreSQL")


def on_sqlite(options):
    a_thousand_feeds(options, "SQLite")


def a_thousand_feeds(options, database):
    with with_feeds_due(options, on_servers=database == "PostgreSQL") as feedport:
        seconds = deliver_all(feedport, options.count(CUSTOMERS) * shops.FEEDS_EACH)
        delivered = inside(feedport, "count_delivered")
        inside(feedport, "copy_back", 365)
        inside(feedport, "analyze")
        tick = median(inside(feedport, "idle_ticks", 21))
        header = ["Delivered", "Seconds", "An idle tick after a year, ms"]
        table(f"Feeds due at once, on {database}", header, [[f"{delivered:,}", round(seconds), round(tick * 1000)]])
        with portal(feedport) as client:
            # Twice, since either web process may be the one that has not loaded a page yet.
            urls = [url for url in inside(feedport, "addresses") if client.get(url).is_success and client.get(url)]
            times = {url: [seconds_of(lambda url=url: client.get(url)) * 1000 for _ in range(REQUESTS)] for url in urls}
    slow = {url: quantiles(taken, n=20, method="inclusive")[-1] for url, taken in times.items()}
    rows = [
        [f"`{url}`", round(median(times[url])), round(slow[url])] for url in sorted(slow, key=slow.get, reverse=True)
    ]
    under = sum(milliseconds < 100 for milliseconds in slow.values())
    title = f"Pages on {database}: {under} of {len(slow)} addresses answer 95% of requests under 100 ms"
    table(title, ["The slowest", "Median, ms", "95%, ms"], rows[:SLOWEST_SHOWN])


def preview(options):
    source = data.file_of(data.order_lines, options.count(GIGABYTE_OF_ORDERS), options.seed)
    with fresh_feedport() as feedport:
        define(feedport, Shape(), source)
        url = f"/drafts/{inside(feedport, 'draft_of', 'shop/to/day')}/preview/"
        with portal(feedport) as client:

            def look():
                assert "SKU-" in client.get(url).text

            first, *others = (seconds_of(look) * 1000 for _ in range(REQUESTS + 1))
    rows = [[round(first), round(median(others)), round(max(others))]]
    header = ["The first, ms", "Then the median, ms", "And the slowest, ms"]
    table(f"Mapping preview on {source.stat().st_size / 1e9:.1f} GB", header, rows)
