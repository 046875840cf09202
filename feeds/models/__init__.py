"""What is stored. Every model belongs to a customer, and is queried inside that customer's scope."""

from feeds.models.alerts import Alert, AlertKind, Channel, ChannelKind, Message
from feeds.models.audit import AuditEntry
from feeds.models.backfills import Backfill
from feeds.models.connections import Connection, Feed, Stage, Version
from feeds.models.credentials import Credential
from feeds.models.customers import Customer
from feeds.models.deliveries import Delivery, DeliveryStatus
from feeds.models.destinations import Claim, CloudAccount, ConnectionTest, EngineerLink, Grant
from feeds.models.drafts import Draft
from feeds.models.erasures import Erasure, Trace
from feeds.models.machinery import ChoreTurn, Heartbeat
from feeds.models.pulls import Fetch, PullKey
from feeds.models.runs import Event, File, Purpose, Result, Run, RunStatus
from feeds.models.saved_partners import SavedPartner
from feeds.models.sources import Source
from feeds.models.tokens import Token
from feeds.models.uploads import Upload

__all__ = [
    "Alert",
    "AlertKind",
    "AuditEntry",
    "Backfill",
    "Channel",
    "ChannelKind",
    "ChoreTurn",
    "Claim",
    "CloudAccount",
    "Connection",
    "ConnectionTest",
    "Credential",
    "Customer",
    "Delivery",
    "DeliveryStatus",
    "Draft",
    "EngineerLink",
    "Erasure",
    "Event",
    "Feed",
    "Fetch",
    "File",
    "Grant",
    "Heartbeat",
    "Message",
    "PullKey",
    "Purpose",
    "Result",
    "Run",
    "RunStatus",
    "SavedPartner",
    "Source",
    "Stage",
    "Token",
    "Trace",
    "Upload",
    "Version",
]
