from tests.support.days import clock, hook, mailbox  # noqa: F401
