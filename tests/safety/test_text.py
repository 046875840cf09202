"""Users' text stays text."""

import csv
import io
import subprocess

import pytest
from django.core import mail
from django.urls import reverse

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.alerts.choices import add_channel
from feeds.actions.destinations.policies import instructions_for
from feeds.actions.onboarding.uploads import upload
from feeds.actions.tokens import add_token
from tests.safety.crawling import holding, pages
from tests.support.gcs import WRITER, key_file
from tests.support.servers import program
from tests.support.shop import DAY, definition, orders
from tests.support.stores import READER

MARKUP = "`x`\"'><zz>"
UNESCAPED = "<zz|\"'>|\"'&gt;|;'&gt;|\"&#x27;"


def test_markup_in_any_name_value_or_schema_is_shown_as_text_on_every_page(shop, sign_in):
    def cell(text):
        return '"' + text.replace('"', '""') + '"'

    rows = orders(2).replace("Mug", cell(MARKUP)).replace("name", cell(MARKUP))
    rows += f"{cell(MARKUP)},{DAY} 11:00,A9,Mug,{cell(MARKUP)},1\n"
    field = {"type": "string", "title": MARKUP, "description": MARKUP, "enum": [MARKUP], "pattern": MARKUP}
    schema = {"type": "object", "description": MARKUP, "properties": {MARKUP: field}}
    fields = {"order_id": "order", "count": "quantity", MARKUP: MARKUP, "fixed": {"value": MARKUP}}
    connection = {"reader": MARKUP, "destination": {"kind": "folder", "path": MARKUP}}
    given = definition(
        document={"schema": schema, "fields": fields},
        connection=connection,
        naming=f"{MARKUP}/{{date}}{MARKUP}.jsonl",
        allow_rejects="50%",
    )
    shop.apply(given | {"name": MARKUP})
    upload(COMMAND_LINE, shop.customer, f"orders/{MARKUP}.csv", io.BytesIO(rows.encode()))
    assert shop.export().status == "delivered"
    add_channel(COMMAND_LINE, shop.customer, MARKUP, "webhook", "http://127.0.0.1:9/", [])
    add_token(COMMAND_LINE, MARKUP, "viewer", shop.customer, None)

    # Downloads are no pages, and a browser is told so.
    shown = {path: text for path, text in pages(sign_in("admin")).items() if "'text/html" in text}

    assert len(holding(shown, "&lt;zz&gt;")) > 20
    assert holding(shown, UNESCAPED) == {}


def test_quotes_in_names_and_values_are_no_sql(shop):
    odd = "a\"); drop table x; --'"
    shop.write(orders(1).replace("name", '"' + odd.replace('"', '""') + '"'))
    fields = {odd: odd, "fixed": {"value": odd}, "worked": {"sql": "upper(sku)"}}
    shop.define(document={"schema": {"type": "object"}, "fields": fields})
    shop.export()
    assert shop.records() == [{odd: "Mug", "fixed": odd, "worked": "A1"}]


def test_a_rejected_value_is_no_formula_in_the_download(shop, sign_in):
    formulas = ["=1+1", "+A1", "-A1", "@A1", " =1+1"]
    shop.write(orders(1) + "".join(f"{text},{DAY} 11:00,A9,Mug,{text},1\n" for text in formulas))
    shop.define()
    reply = sign_in("staff").get(reverse("download_rejects", args=[shop.export().results.get().pk]))

    cells = [cell for row in csv.reader(io.StringIO(reply.getvalue().decode())) for cell in row]
    assert "'=1+1" in cells and not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_a_line_break_in_a_customers_name_adds_no_header_to_an_email(shop, settings):
    settings.CAN_SEND_EMAIL = True
    shop.write(orders(1))
    lexer = {"partner": "lexer", "route": {"kind": "files", "notify": "contact@lexer.example"}}
    given = definition(connection=lexer, document={"type": "purchase", "schema": {"type": "object"}})
    shop.apply(given | {"name": "Shop\r\nBcc: other@example.com"})
    assert shop.export().status == "delivered"
    [sent] = mail.outbox
    assert sent.recipients() == ["contact@lexer.example"] and "Bcc" not in sent.message()


@pytest.mark.parametrize("kind", ["s3", "gcs"])
def test_generated_commands_run_nothing_that_a_setting_holds(shop, tmp_path, kind):
    odd = "a'\"$(touch ran)`touch ran`; touch ran #"
    places = {
        "s3": {"access_key_id": "k", "secret_access_key": "s", "endpoint_url": "http://127.0.0.1:9/'$(>ran)"}
        | {"role_arn": "arn:aws:iam::111122223333:role/feedport", "kms_key": "arn:aws:kms:eu-west-1:1:key/a"},
        "gcs": {"service_account_key": key_file(f"{odd}{WRITER}"), "project": "shop-1"},
    }
    destination = {"kind": kind, "bucket": "files", "prefix": odd, **places[kind]}
    shop.define(connection={"destination": destination, "reader": READER if kind == "s3" else WRITER})
    instructions = instructions_for(shop.connection, shop.connection.settings_with_secrets())

    # The shell can find no program: these stand-ins only note that they were called.
    stand_ins = "".join(f"{name}() {{ echo {name} >>called; }}\n" for name in ("aws", "gcloud", "jq"))
    script = "touch() { >ran; }\n" + stand_ins + "\n".join(instruction.command for instruction in instructions)
    subprocess.run([program("bash"), "-c", script], cwd=tmp_path, env={"PATH": str(tmp_path)}, check=True)

    assert "touch ran" in script and len((tmp_path / "called").read_text().split()) >= len(instructions) >= 3
    assert not (tmp_path / "ran").exists()
