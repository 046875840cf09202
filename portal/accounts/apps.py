from django.apps import AppConfig
from django.core.management import call_command
from django.db.models.signals import post_migrate


class AccountsConfig(AppConfig):
    name = "portal.accounts"

    def ready(self) -> None:
        post_migrate.connect(_create_cache_table, self)


def _create_cache_table(**_: object) -> None:
    call_command("createcachetable", verbosity=0)
