from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models

from feeds.actions.actor import CUSTOMER_ROLES, Actor, Role
from feeds.models import AlertKind


class User(AbstractBaseUser):
    email = models.EmailField(unique=True)  # in lower case
    name = models.CharField(max_length=200, blank=True)
    role = models.CharField(max_length=10, choices=Role)
    customer = models.ForeignKey("feeds.Customer", models.CASCADE, null=True, blank=True, related_name="people")
    is_active = models.BooleanField(default=True)
    alert_kinds = models.JSONField(null=True, blank=True)  # None until they have chosen
    followed_customers = models.JSONField(default=list, blank=True)  # ids; staff who name none follow all

    objects = BaseUserManager()
    USERNAME_FIELD = EMAIL_FIELD = "email"

    class Meta:
        ordering = ["email"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(role__in=CUSTOMER_ROLES, customer__isnull=False)
                | (~models.Q(role__in=CUSTOMER_ROLES) & models.Q(customer__isnull=True)),
                name="only_customer_roles_have_a_customer",
            )
        ]

    @property
    def wanted_alerts(self) -> list[str]:
        """By e-mail. Staff get all until they choose, and customers none."""
        if self.alert_kinds is None:
            return [] if self.customer_id else AlertKind.values
        return list(self.alert_kinds)

    @property
    def actor(self) -> Actor:
        return Actor(self.email, Role(self.role), self.customer_id)
