from django.db import connection


def everything_stored():
    """Every row of Feedport's own database as text, on SQLite or PostgreSQL."""
    rows = []
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'select * from "{table}"')
            rows += cursor.fetchall()
    return "\n".join(str(value) for row in rows for value in row)
