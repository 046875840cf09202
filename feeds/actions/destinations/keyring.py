"""What Feedport generates for a customer, and what it sets aside for one."""

from functools import partial

from django.db.models import Q
from django_scopes import scopes_disabled

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.base.errors import Refused
from feeds.base.host import Keyring
from feeds.base.settings import Settings
from feeds.destinations.gcs.sign_in import IMPERSONATED, GoogleSignIn
from feeds.models import Claim, CloudAccount, Customer
from feeds.models.fields import decrypt, encrypt


def keyring_of(customer: Customer) -> Keyring:
    """It needs no database once it is made, so that threads and child processes can use it."""
    accounts = {account.name: account.revealed for account in CloudAccount.objects.all()}
    with scopes_disabled():
        claims = Claim.objects.filter(Q(customer=customer) | Q(resource__startswith=IMPERSONATED))
        owners = dict(claims.values_list("resource", "customer")) if accounts else {}
    return Keyring(
        external_id=str(customer.external_id),
        ssh_key=partial(decrypt, customer.ssh_private_key) if customer.ssh_private_key else None,
        accounts=accounts,
        claims={resource: owner == customer.pk for resource, owner in owners.items()},
    )


def public_key(actor: Actor, customer: Customer) -> str:
    """The line for an SFTP user's authorized_keys. The pair is made the first time that it is asked for."""
    actor.require(Right.CONFIGURE, customer)
    if not customer.ssh_public_key:
        from feeds.destinations.sftp.login import new_key_pair

        private, public = new_key_pair()
        keyless = Customer.objects.filter(pk=customer.pk, ssh_public_key="")
        if keyless.update(ssh_private_key=encrypt(private), ssh_public_key=f"{public} feedport-{customer.slug}"):
            audit(actor, "generated the SFTP key pair of", customer.slug, customer)
        customer.refresh_from_db()
    return customer.ssh_public_key


def claim_for(customer: Customer, settings: Settings) -> None:
    """Bind to the customer each service account that these settings impersonate."""
    if isinstance(settings, GoogleSignIn) and settings.claim:
        with scopes_disabled():
            claim, _ = Claim.objects.get_or_create(resource=settings.claim, defaults={"customer": customer})
        if claim.customer_id != customer.pk:
            raise Refused(f"{settings.impersonate} is another customer's.", "Give each its own service account.")
    for _, value in settings:
        if isinstance(value, Settings):
            claim_for(customer, value)
