"""One day out of a year of files or rows, against that day alone."""

import os
from datetime import timedelta

import numpy as np

from benchmarks import data
from benchmarks.exports import Shape, define, digest, table_source
from benchmarks.measure import feedport_cost, fresh_feedport, in_turn, scratch, table
from tests.support.servers import postgres_server
from tests.support.shop import DAY

ORDERS_A_DAY = 10_000
YEAR = range(-300, 65)


def one_day_of_a_year(options):
    orders, chance = options.count(ORDERS_A_DAY), np.random.default_rng(options.seed)
    days = {offset: data.order_lines(chance, orders, (offset - YEAR[0]) * orders, offset) for offset in YEAR}
    with scratch() as folder, postgres_server() as server:
        url = server.new_database()
        for name, offsets in (("day", [0]), ("year", YEAR)):
            (folder / name).mkdir()
            for offset in offsets:
                data.write(iter([days[offset]]), folder / name / f"{DAY + timedelta(days=offset)}.csv")
            data.load_order_lines(url, name, sorted((folder / name).glob("*.csv")))
            data.write((days[offset] for offset in offsets), folder / name / "all.parquet")

        def row(title, source_of):
            with fresh_feedport() as day, fresh_feedport() as year:
                contenders = {}
                for name, feedport in (("day", day), ("year", year)):
                    feedport.inbox.mkdir(parents=True)
                    for path in (folder / name).iterdir():
                        os.link(path, feedport.inbox / path.name)
                    arguments = define(feedport, Shape(), source_of(name))
                    feedport(*arguments)  # the first run of a glob reads every file, to learn their days
                    contenders[name] = lambda one=feedport, arguments=arguments: feedport_cost(one, *arguments)
                alone, among = in_turn(contenders, options.runs).values()
                assert digest(day.outbox, Shape()) == digest(year.outbox, Shape())
            return title, alone.seconds, among.seconds, among.seconds / alone.seconds

        sources = {
            "Dated paths": lambda _: {"kind": "files", "path": "{date:%Y-%m-%d}.csv"},
            "A glob, after its first run": lambda _: {"kind": "files", "path": "*.csv"},
            "One Parquet file": lambda _: {"kind": "files", "path": "all.parquet"},
            "An indexed table": lambda name: table_source(url, name),
        }
        header = ["Source", "The day alone, s", "Out of a year, s", "Ratio"]
        table(f"One day of {orders:,} orders", header, (row(*pair) for pair in sources.items()))
