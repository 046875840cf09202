"""Partners' contracts. A new partner is one folder and one line here."""

from feeds.base.settings import Registry
from feeds.partners.base import Partner

PARTNERS: Registry[Partner] = Registry(
    "partner",
    eram="feeds.partners.eram:PARTNER",
    boxalino="feeds.partners.boxalino:PARTNER",
    lexer="feeds.partners.lexer:PARTNER",
    segmentstream="feeds.partners.segmentstream:PARTNER",
    custom="feeds.partners.custom:PARTNER",
)
