import pytest
import yaml

from feeds.base.errors import Refused
from feeds.definition.file import DefinitionFile
from feeds.definition.settings import Definition
from tests.support.shop import definition

GIVEN = definition() | {"name": "Café"}
TEXT = yaml.safe_dump(GIVEN, allow_unicode=True, sort_keys=False)


def read(inbox, content):
    return DefinitionFile(inbox.write(content, "shop.yaml"), {}).read()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_may_be_saved_on_windows(inbox, encoding):
    assert read(inbox, TEXT.replace("\n", "\r\n").encode(encoding)) == Definition.parse(GIVEN)


def test_a_no_break_space_is_named(inbox):
    with pytest.raises(Refused, match=r"line 2.*no-break spaces"):
        read(inbox, TEXT.replace(": ", ":\xa0", 1))


def test_it_is_dumped_in_utf_8_whatever_the_locale(feedport):
    feedport.apply(GIVEN)
    assert "Café" in feedport("dump", "shop", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
