"""All that Feedport holds, as text, to look for what should be gone. New tables are included by themselves."""

from django.db import connection

from feeds.actions.deliveries.archived import archived_lines
from feeds.actions.storage import the_archive


def everything_held():
    held = []
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'select * from "{table}"')
            held += [f"{table}: {row}" for row in cursor.fetchall()]
    for entry in the_archive().entries(""):
        held += [entry.name, *(line.decode() for line in archived_lines(entry.name))]
    return "\n".join(held)
