import gzip
import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from feeds.actions.onboarding.file_checks import standard_of
from feeds.models import SavedPartner
from tests.support.pages import check_page

GOOD = b'{"link": {"email": "a@b.co"}, "first_name": "Ann"}\n'
MISSPELT = b'{"link": {"email": "a@b.co"}, "frist_name": "Ann"}\n'
BAD = b'{"link": {"email": "a@b.co"}, "zip": 1234}\n'


def validate(*arguments):
    output = io.StringIO()
    try:
        call_command("validate", *arguments, stdout=output, stderr=output)
    except SystemExit as end:
        return end.code, output.getvalue()
    return 0, output.getvalue()


@pytest.mark.parametrize(
    ("standard", "name", "fits"),
    [
        ("eram/sales", "out/eram/sales/20240613/part_00.json.gz", True),
        ("eram/sales", "downloads/part_117.json.gz", True),
        ("eram/sales", "eram/sales/20240631/part_00.json.gz", False),
        ("eram/sales", "eram/pageviews/20240613/part_00.json.gz", False),
        ("eram/sales", "eram/sales/2024-06-13/part_00.json.gz", False),
        ("eram/sales", "part_0.json.gz", False),
        ("lexer/purchase", "commerce_purchases-20220829.json", True),
        ("lexer/return", "x/my_returns-20220829-b.json", True),
        ("lexer/purchase", "commerce purchases-20220829.json", False),
        ("lexer/purchase", "commerce_purchases-20221399-a.json", False),
        ("boxalino/doc_order", "doc_order_D_20240613050000.json", True),
        ("boxalino/doc_order", "doc_order_X_20240613050000.json", False),
        ("boxalino/doc_order", "doc_user_F_20240613050000.json", False),
        ("segmentstream/orders", "anything.txt", True),
    ],
)
def test_names_are_held_to_each_partners_rule(standard, name, fits):
    found = standard_of(standard)
    assert (found.profile.name_problem(found.record_type, name) is None) == fits


def test_the_command_warns_of_names_and_unknown_keys_and_fails_on_them_when_strict(tmp_path):
    good, odd = tmp_path / "people-20240613-a.json", tmp_path / "people.json"
    good.write_bytes(GOOD)
    odd.write_bytes(GOOD + MISSPELT)
    lexer = ("--as", "lexer/customer_record")

    status, said = validate(odd, *lexer)

    assert status == 0 and "The name does not fit" in said
    assert "frist_name is not a field that the partner knows, 1 time\n    line 2" in said
    assert (validate(odd, *lexer, "--strict")[0], validate(good, *lexer, "--strict")[0]) == (1, 0)


def test_a_saved_partner_is_a_profile_too(home, sign_in):
    schemas = {"lines": {"type": "object", "required": ["sku"]}}
    SavedPartner.objects.create(
        name="agency", declared={"partner": "custom", "naming": "{type}-{date}.jsonl", "schemas": schemas}
    )
    file = SimpleUploadedFile("lines.jsonl", b"{}\n")

    said = sign_in("staff").post("/check/", {"against": "agency/lines", "file": file}).text

    assert "is required" in said and "a name like lines-2024-06-13.jsonl" in said


def test_looking_for_unknown_keys_hides_no_error(home, tmp_path):
    refund = {"properties": {"kind": {"const": "refund"}}}
    schemas = {"lines": {"$defs": {"refund": refund}, "not": {"$ref": "#/$defs/refund"}}}
    SavedPartner.objects.create(name="agency", declared={"partner": "custom", "schemas": schemas})
    (file := tmp_path / "lines.jsonl").write_text('{"kind": "refund", "total": 1}\n')

    status, said = validate(file, "--as", "agency/lines")

    assert status == 1 and "1 of 1 records are not valid" in said


def test_the_page_shows_each_problem_with_its_line(browser):
    page = browser("staff")
    page.goto("/")
    page.get_by_role("link", name="Check a file").click()
    page.get_by_label("Check it as").select_option("lexer/customer_record")
    upload = {
        "name": "<b>people.json.gz",
        "mimeType": "application/gzip",
        "buffer": gzip.compress(GOOD + BAD + MISSPELT),
    }
    page.locator("#id_file").set_input_files(upload)
    page.get_by_role("button", name="Check it").click()
    page.get_by_text("1 of 3 records are not valid").wait_for()

    rows = [row.split() for row in page.locator("tbody tr").all_inner_texts()]
    assert " ".join(rows[0]) == "zip must be text 1 Line 2: 1234" and rows[1][0] == "frist_name"
    assert "Lexer wants {specification_name}-{date}-{version}.json" in page.inner_text("main")
    check_page(page)


@pytest.mark.parametrize(
    ("content", "schema", "said"),
    [
        (GOOD, json.dumps({"required": ["link"]}).encode(), "Its one record is valid"),
        (GOOD, b"{", "The schema is not JSON"),
        (GOOD, None, "Give both, or neither"),
        (b"", b"{}", "holds no records"),
        (b"[\n" + GOOD + b"]", b"{}", "opens a JSON array"),
        (GOOD.replace(b"\n", b"\r") * 2, b"{}", "bare carriage return"),
        (gzip.compress(GOOD * 50)[:-20], b"{}", "cannot be read"),
        (b"\xff\xfe\0", b"{}", "is not one JSON value"),
    ],
)
def test_the_page_takes_a_schema_of_ones_own_and_explains_bad_input(sign_in, content, schema, said):
    files = {"file": SimpleUploadedFile("a.jsonl", content)}
    files |= {"schema": SimpleUploadedFile("s.json", schema)} if schema else {}
    assert said in sign_in("staff").post("/check/", {"against": "schema", **files}).text
