import argparse
import compileall
import os
import platform
from importlib import import_module

from benchmarks.measure import HERE, Options

PARTS = {
    "reference": "exports:reference",
    "shapes": "exports:shapes",
    "tenfold": "exports:tenfold",
    "sources": "sources:each_source",
    "year": "year:one_day_of_a_year",
    "validate": "exports:validate",
    "warm": "workers:warm",
    "postgresql": "pages:on_postgresql",
    "sqlite": "pages:on_sqlite",
    "preview": "pages:preview",
    "transfers": "transfers:transfers",
}

parser = argparse.ArgumentParser("python -m benchmarks")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
parser.add_argument("--runs", type=int, default=3, help="how many runs each median is of")
parser.add_argument("--scale", type=float, default=1, help="multiplies the size of every input")
parser.add_argument("--seed", type=int, default=1, help="another seed gives other data")
given = parser.parse_args()
if unknown := set(given.parts) - set(PARTS):
    parser.error(f"there is no part {', '.join(unknown)}")

for package in ("feeds", "portal"):  # as pip does when it installs them
    compileall.compile_dir(HERE.parent / package, quiet=1)
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, medians of {given.runs}")
for part in given.parts or PARTS:
    module, function = PARTS[part].split(":")
    getattr(import_module(f"benchmarks.{module}"), function)(Options(given.runs, given.scale, given.seed))
