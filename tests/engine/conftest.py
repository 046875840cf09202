import pytest
import yaml

from tests.support.shop import DAY


@pytest.fixture
def mapped(shop):
    """Deliver CSV text through a document written in YAML. The run has the delivered `sent` and its `problems`."""

    def deliver(rows, document, columns=None, schema=None, timezone="Europe/London", **feed):
        shop.write(rows)
        document = {"type": "lines", "source": "rows", "schema": schema or {}} | yaml.safe_load(document)
        window = {"window": "day" if "day" in document else "all"}
        day = feed.pop("day", DAY)
        settings = window | {"naming": "{date}.jsonl", "allow_rejects": "100%", "on_empty": "send"} | feed
        destination = {"kind": "folder", "path": "out"}
        shop.apply(
            {
                "customer": "shop",
                "timezone": timezone,
                "sources": {"rows": {"kind": "files", "path": "orders/*", "columns": columns or {}}},
                "connections": {
                    "any": {
                        "partner": "custom",
                        "destination": destination,
                        "feeds": {"lines": settings | {"documents": [document]}},
                    }
                },
            }
        )
        for name in shop.files():
            (shop.outbox / "out" / name).unlink()
        run = shop.export(day, "any/lines", release=True)
        run.sent = shop.records()
        run.tally = next((result.tally for result in run.results.all()), None)
        run.problems = [
            sample for result in run.results.all() for finding in result.findings for sample in finding.samples
        ]
        return run

    return deliver
