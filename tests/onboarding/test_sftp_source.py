from feeds.models import Source
from tests.onboarding.staff import words
from tests.support.sftp import sftp_server
from tests.support.shop import orders


def test_its_host_key_is_shown_and_pinned_before_anything_is_read(shop, staff, tmp_path):
    passwords = []
    with sftp_server(tmp_path / "root", passwords=passwords) as server:
        (tmp_path / "root/orders.csv").write_text(orders(2))
        shop.define(source={"kind": "files", "path": "orders.csv", "store": server | {"host_key": None}})
        page = f"/sources/{Source.objects.get().pk}/"
        assert f"{page}host-key/" in staff.open(page).text
        assert server["host_key"] in words(staff.open(f"{page}host-key/"))
        assert "not confirmed yet" in words(staff.open(f"{page}survey/")) and not passwords

        staff.send(f"{page}host-key/", "fingerprint")

        assert "Pinned" in words(staff.open(f"{page}host-key/"))
        assert "2 rows" in words(staff.open(f"{page}survey/"))
