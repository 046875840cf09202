from argparse import ArgumentParser, Namespace
from pathlib import Path

from feeds.base.errors import Refused, suggest
from feeds.base.settings import Json
from feeds.definition.file import read_schema
from feeds.engine.file_check import check_file
from feeds.engine.validation import Validator
from feeds.management.base import FeedportCommand
from feeds.partners import PARTNERS


class Command(FeedportCommand):
    help = "Check JSON Lines files, gzipped or not. Exit status 0 only when all are valid."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        against = parser.add_mutually_exclusive_group(required=True)
        against.add_argument("--schema", type=Path, metavar="FILE", help="a JSON Schema")
        against.add_argument("--as", dest="record_type", metavar="PARTNER/TYPE", help="such as eram/sales")

    def run(self, options: Namespace) -> int:
        validator = Validator(read_schema(options.schema) if options.schema else _schema_of(options.record_type))
        return max([self._check(path, validator) for path in options.files])

    def _check(self, path: Path, validator: Validator) -> int:
        try:
            report = check_file(path, validator)
        except Refused as error:
            self.say(str(error))
            return 1
        if not report.invalid:
            self.say(f"{path}: all {report.records:,} records are valid")
            return 0
        self.say(f"{path}: {report.invalid:,} of {report.records:,} records are not valid")
        for finding in report.findings:
            self.say(
                f"  {finding.field or 'the line'} {finding.cause}, {finding.count:,} time{'s' * (finding.count != 1)}"
            )
            for sample in finding.samples[:3]:
                self.say(f"    line {sample.row}{f': {sample.value}' if sample.value else ''}")
        return 1


def _schema_of(given: str) -> Json:
    partner, _, name = given.partition("/")
    if partner not in PARTNERS:
        raise Refused(f"There is no partner '{partner}'.", suggest(partner, PARTNERS))
    types = PARTNERS[partner].record_types
    if name not in types:
        raise Refused(f"{partner} has no record type '{name}'.", suggest(name, types))
    return types[name].schema
