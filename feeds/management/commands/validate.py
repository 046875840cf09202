from argparse import ArgumentParser, Namespace
from pathlib import Path

from feeds.actions.onboarding.file_checks import Checked, Standard, standard_of
from feeds.base.errors import Refused
from feeds.definition.file import read_schema
from feeds.engine.report import Finding
from feeds.management.base import FeedportCommand
from feeds.management.database import prepare_database
from feeds.partners import PARTNERS


class Command(FeedportCommand):
    help = "Check JSON Lines files, gzipped or not. Exit status 0 only when all are valid."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        against = parser.add_mutually_exclusive_group(required=True)
        against.add_argument("--schema", type=Path, metavar="FILE", help="a JSON Schema")
        against.add_argument("--as", dest="record_type", metavar="PARTNER/TYPE", help="such as eram/sales")
        parser.add_argument("--strict", action="store_true", help="fail on warnings too, such as a wrong name")

    def run(self, options: Namespace) -> int:
        if options.record_type and options.record_type.partition("/")[0] not in PARTNERS:
            prepare_database()  # it may be a saved one
        standard = Standard(read_schema(options.schema)) if options.schema else standard_of(options.record_type)
        return max(self._tell(checked, options.strict) for checked in standard.check_each(options.files))

    def _tell(self, checked: Checked | Refused, is_strict: bool) -> int:
        if isinstance(checked, Refused):
            self.say(str(checked))
            return 1
        path, report = checked.name, checked.report
        if report.invalid:
            self.say(f"{path}: {report.invalid:,} of {report.records:,} records are not valid")
        else:
            self.say(f"{path}: all {report.records:,} records are valid")
        for finding in report.findings:
            self._show(finding)
        for warning in checked.warnings:
            self.say(f"  Warning: {warning}")
        for finding in report.unknown:
            self._show(finding, "Warning: ")
        return int(bool(report.invalid or (is_strict and (checked.warnings or report.unknown))))

    def _show(self, finding: Finding, opening: str = "") -> None:
        times = f"{finding.count:,} time{'s' * (finding.count != 1)}"
        self.say(f"  {opening}{finding.field or 'the line'} {finding.cause}, {times}")
        for sample in finding.samples[:3]:
            self.say(f"    line {sample.row}{f': {sample.value}' if sample.value else ''}")
