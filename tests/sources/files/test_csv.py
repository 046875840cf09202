import gzip
import re
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from feeds.base.errors import Failure, SourceNotReady
from tests.support.files import xlsx, zipped

TYPES = {"at": "datetime", "price": "decimal"}
NAMES = ("id", "at", "name", "price")
CLEAN = 'id,at,name,price\n007,2024-06-13 09:15:00,"Café; crème, 5€",1234.5\n8,2024-06-02 17:40:00,Größe,0.85\n'
SEMICOLONS = 'id;at;name;price\n007;13.06.2024 09:15;"Café; crème, 5€";1.234,50\n8;02.06.2024 17:40;Größe;0,85\n'
EXPECTED = [
    ("007", datetime(2024, 6, 13, 8, 15, tzinfo=UTC), "Café; crème, 5€", Decimal("1234.5")),
    ("8", datetime(2024, 6, 2, 16, 40, tzinfo=UTC), "Größe", Decimal("0.85")),
]
ORDINARY = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": re.sub(",(?! )", "\t", CLEAN).replace('"', ""),
    "pipes": re.sub(",(?! )", "|", CLEAN),
    "padded": re.sub(",(?! )", ", ", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", '\n\n  \n,,,\n"",,\n'),
    "title": "Sales report, all shops\nExported by;Anna\n\n" + SEMICOLONS,
    "title from a sheet": "Sales;;;\n;;;\n" + SEMICOLONS,
    "group names": "Order,,Product,\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "header in capitals": CLEAN.replace("id,at,name,price", "ID ,At,NAME,Price"),
    "quoted header": SEMICOLONS.replace("id;at;name;price", '"id";"at";"name";"price"'),
    "delimiter ends all lines": CLEAN.replace("\n", ",\n"),
    "delimiter ends the header": CLEAN.replace("\n", ",\n", 1),
    "delimiter ends the rows": CLEAN.replace("5\n", "5,\n"),
    **{name: SEMICOLONS.encode(name) for name in ("cp1252", "utf-8-sig", "utf-16", "utf-16-le")},
    "gzip": gzip.compress(CLEAN.encode()),
}


def table(inbox, *names, **settings):
    return [tuple(row[name] for name in names) for row in inbox.read(*NAMES, columns=TYPES, **settings)]


def causes(inbox, *names):
    return [(row["row"], [fault.cause for fault in row["faults"]]) for row in inbox.read(*names)]


@pytest.mark.parametrize("content", ORDINARY.values(), ids=ORDINARY)
def test_ordinary_files_give_the_same_rows(inbox, content):
    inbox.write(content)
    assert table(inbox, *NAMES, "faults") == [(*row, []) for row in EXPECTED]
    assert [name.lower() for name in inbox.survey().names] == list(NAMES)


def test_a_zip_of_one_file_is_read(inbox):
    inbox.write(zipped(**{"day.csv": CLEAN, "__MACOSX/._day.csv": "x"}), "day.zip")
    assert table(inbox, *NAMES) == EXPECTED


@pytest.mark.parametrize(("text", "encoding"), [("£5 naïve", "cp1252"), ("Café", "utf-8")])
def test_the_first_accent_may_come_late(inbox, small_chunks, text, encoding):
    inbox.write(("id,name\n" + "1,Mug\n" * 50 + f"2,{text}\n").encode(encoding))
    assert inbox.values("name")[-1] == text


@pytest.mark.parametrize(
    "text", ["Café", "£5", "città più", "Gâteau à la crème", "Hélène", "Men\u2019s", "Muñoz", "Müller", "½ pint"]
)
def test_one_value_is_enough_for_windows_1252(inbox, text):
    inbox.write(f"id,name\n1,{text}\n".encode("cp1252"))
    assert inbox.values("name") == [text]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Łódź"),
        ("cp1250", "Ręcznik kąpielowy"),
        ("cp1250", "Příliš žluťoučký"),
        ("cp1251", "Чайная кружка"),
        ("cp1254", "Kırmızı gömlek"),
        ("cp1257", "Rīga šķīvis"),
        ("cp932", "マグカップ①"),
    ],
)
def test_another_code_page_is_asked_about_and_never_taken_for_a_western_one(inbox, encoding, text):
    inbox.write((f"id,name\n1,{text}\n" + "2,Blue cotton shirt\n" * 500).encode(encoding))
    with pytest.raises(Failure, match=f"`encoding`, such as {encoding} for '{text}'"):
        inbox.read()
    found = inbox.survey()
    assert (found.settings, found.questions[0].choices[0]) == ({"encoding": encoding}, (encoding, text))
    assert inbox.values("name", **found.settings)[0] == text


def test_an_encoding_that_would_be_taken_for_ascii_is_refused(inbox):
    inbox.write("id,name\n1,マグ\n".encode("iso-2022-jp"))
    with pytest.raises(ValueError, match="Save them as UTF-8"):
        inbox.read(encoding="iso-2022-jp")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_stated_code_page_does_not_garble_a_file_in_unicode(inbox, encoding):
    inbox.write("id,name\n1,Łódź\n".encode(encoding))
    assert inbox.values("name", encoding="windows-1250") == ["Łódź"]


@pytest.mark.parametrize(
    "header",
    ['id;"price, net"', '"price; net",id', "id;price, net", "id,men's;women's", '"a|b"\t"c,d"\tid', '"a", "b", "id"'],
)
def test_a_name_may_hold_another_delimiter(inbox, header):
    inbox.write(header + "\n")
    if header.startswith("id,"):  # only the setting can tell
        with pytest.raises(Failure, match="set the source's `delimiter`"):
            inbox.read("id")
    assert inbox.read("id", delimiter="," if header.startswith("id,") else None) == []


def test_a_zero_byte_in_a_value_changes_no_letter(inbox):
    inbox.write("id,name\n1,Café\0\n")
    assert inbox.values("name") == ["Café\0"]


def test_a_broken_letter_garbles_no_other_and_rejects_only_its_row_once_utf_8_is_stated(inbox):
    inbox.write("id,name\n1,Café\n".encode() + b"2,Caf\xc3\n")
    with pytest.raises(Failure, match="`encoding`, such as utf-8 for 'Café"):
        inbox.read()
    first, second = inbox.read(encoding="utf-8")
    assert (first["name"], first["faults"]) == ("Café", [])
    assert "encoding" in second["faults"][0].cause


def test_rows_have_the_numbers_that_a_spreadsheet_shows(inbox, small_chunks):
    inbox.write('Title\n\nid,name,note\n1,"two\nlines",x\n\n2,a,b,c\n,,\n3,a\n4,a,b\n')
    assert causes(inbox) == [
        (4, []),
        (6, ["has more fields than the header"]),
        (8, ["has fewer fields than the header"]),
        (9, []),
    ]


def test_a_row_with_only_other_columns_is_not_blank(inbox):
    inbox.write("id,image\n1,a\n,b\n,\n")
    assert inbox.values("id") == ["1", None]


@pytest.mark.parametrize("later", ["Cup", '"Cup"', '"Cup, big"', 'Pipe 5"'])
@pytest.mark.parametrize("is_small", [False, True])
def test_an_unclosed_quote_swallows_no_rows(inbox, request, later, is_small):
    if is_small:
        request.getfixturevalue("small_chunks")
    inbox.write(f'id,a,b,name\n1,x,y,"Mug\n2,x,y,Plate\n3,x,y,{later}\n4,x,y,Fork\n')
    assert causes(inbox) == [(2, ["has a quote that does not close its field"]), (3, []), (4, []), (5, [])]


def test_a_line_of_an_address_is_not_taken_for_a_row(inbox):
    inbox.write('id,a,b,address\n1,x,y,"Flat 2\n12 High St, Leeds, LS1, UK"\n')
    assert causes(inbox) == [(2, [])]


def test_quotes_within_a_field_are_text(inbox):
    inbox.write('id,name\n1,5" pipe\n2,"Big" mug\n3,"a ""b"",\nc"\n')
    assert [(row["name"], row["faults"]) for row in inbox.read()] == [
        ('5" pipe', []),
        ('"Big" mug', []),
        ('a "b",\nc', []),
    ]


LONG = "id,name,price\n" + "".join(f'{number},"Mug, {number**3}",1.5\n' for number in range(3000))
PACKED = gzip.compress(LONG.encode())
DAMAGED = {
    "cut.csv.gz": PACKED[:-2000],
    "no-checksum.csv.gz": PACKED[:-4],
    "flipped.csv.gz": PACKED[:5000] + b"\0\0" + PACKED[5002:],
    "cut-in-a-row.csv": LONG[:-5],
    "cut-in-a-quote.csv": 'id,name\n1,"Mug,\nbl',
    "cut.zip": zipped(**{"a.csv": LONG})[:-50],
    "cut.xlsx": xlsx(["id"], [1])[:-50],
    "no-workbook.xlsx": zipped(**{"a.csv": LONG}),
    "cut.xls": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600),
    "cut.parquet": b"PAR1" + bytes(100),
    "cut.jsonl": '{"id": 1}\n{"id": 2',
    "cut.json": '[{"id": 1}, {"id": 2},',
    "scalars.json": '[{"id": 1}, 2, {"id": 3}]',
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_file_is_never_a_shorter_one(inbox, name):
    inbox.write(DAMAGED[name], name)
    with pytest.raises(Failure, match=f"{name} is damaged or incomplete"):
        inbox.read("id")


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.xlsx", "a.parquet"])
def test_an_empty_file_has_not_arrived(inbox, name):
    inbox.write("", name)
    with pytest.raises(SourceNotReady, match="is empty"):
        inbox.read("id")


def test_a_vanished_column_names_the_nearest(inbox):
    inbox.write(CLEAN.replace("price", "prices"))
    with pytest.raises(Failure, match=r"rows\.csv has no column 'price'\. Did you mean 'prices'"):
        table(inbox)
    assert table(inbox, "price", optional=["Price"]) == [(None,), (None,)]


def test_a_clean_file_is_parsed_once(inbox, parsed):
    inbox.write(CLEAN + "9,2024-06-03 10:00:00,Cup,1.234\n")
    assert table(inbox, "price")[-1] == (Decimal("1.234"),)
    assert parsed == [("rows.csv", 0)]
