"""The connection test: tries, in the real folders, each right that a run and a re-export need."""

from collections.abc import Callable, Collection, Iterator, Sequence

from feeds.base.checks import Check, Outcome
from feeds.base.errors import Failure, Refused, Side
from feeds.base.host import Host
from feeds.destinations.base import Bucket, Destination, Outgoing, Store, Verdict
from feeds.destinations.policy import READER, Audience

# Always the same, so that a destination that refuses to delete collects only one.
PROBE = "_feedport-access-check.tmp"


def try_destination(
    destination: Destination, host: Host, folders: Sequence[str], optional: Collection[str] = ()
) -> list[Check]:
    """`optional` names the steps that this partner's deliveries can do without, whose failure is a warning."""
    checks: list[Check] = []
    try:
        with destination.open(host) as store:
            for folder in folders:
                probe = _Probe(destination, store, folder, optional)
                checks.extend(probe.run() if destination.takes_probes else store.checks(folder + PROBE))
                if probe.is_stuck:
                    break
    except Failure as error:
        checks.append(Check.failed("Connect", error))
    return checks


def review_policy(destination: Bucket, host: Host, audience: Audience) -> list[Check]:
    try:
        with destination.policy(host) as policy:
            return list(policy.review(policy.read(), audience))
    except Refused as error:
        return [Check.failed(READER, error)]
    except Failure as error:
        detail = f"The bucket's policy could not be read, so who else may read is not known. {error.message}"
        return [Check(READER, Outcome.UNCHECKED, detail, "Ask the partner to fetch a test file.")]


class _Probe:
    def __init__(self, destination: Destination, store: Store, folder: str, optional: Collection[str]) -> None:
        self._store, self._name, self._files_stay = store, folder + PROBE, destination.files_stay
        self._place = destination.path_of(folder) or "the top folder"
        self._optional = optional
        self.is_stuck = False

    def run(self) -> Iterator[Check]:
        first, second = self._file("This is a test."), self._file("This is a second test.")
        yield (written := self._try("Write", lambda: self._store.put(first), "No file can be delivered."))
        if written.outcome != Outcome.PASSED:
            self.is_stuck = True
            yield Check("Verify, list, replace and delete", Outcome.UNCHECKED, "These need a file to try them on.")
            return
        yield self._try("Verify", lambda: self._verify(first), "No delivery could be confirmed.")
        yield self._try("List", self._list, "Feedport could not find earlier files and stale parts.")
        yield self._try("Replace", lambda: self._store.put(second), "A day could not be sent again.")
        try:
            yield from self._store.checks(self._name)
        finally:
            stays = f"A smaller re-export would leave stale parts. Remove {PROBE} by hand."
            deleted = self._try("Delete", lambda: self._store.delete([self._name]), stays)
        yield deleted

    def _try(self, title: str, step: Callable[[], str | None], consequence: str) -> Check:
        """A step returns why it proved nothing, if it did not."""
        try:
            doubt = step()
        except Failure as error:
            outcome = Outcome.WARNING if title in self._optional else Outcome.FAILED
            return Check(title, outcome, f"{error.message} {consequence}", error.fix)
        return (
            Check(title, Outcome.UNCHECKED, doubt) if doubt else Check(title, Outcome.PASSED, f"Works in {self._place}")
        )

    def _file(self, text: str) -> Outgoing:
        content = f"{text} Feedport checks its access with this file, which you may delete.\n"
        return Outgoing.of(self._name, content.encode())

    def _verify(self, file: Outgoing) -> str | None:
        if (verdict := self._store.verify(file)).is_bad:
            message = f"The test file was {verdict} after its upload."
            raise Failure(Side.DESTINATION, message, "Check whether something else moves or changes files there.")
        told = "only a file's size" if verdict == Verdict.SAME_SIZE else "nothing about a file"
        return None if verdict == Verdict.SAME else f"The destination tells {told}, so checksums cannot be compared."

    def _list(self) -> None:
        if not list(self._store.entries(self._name)) and self._files_stay:
            raise Failure(Side.DESTINATION, "The test file is not listed.", "Check the right to list the folder.")
