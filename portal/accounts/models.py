from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models

from feeds.actions.actor import CUSTOMER_ROLES, Actor, Role


class User(AbstractBaseUser):
    email = models.EmailField(unique=True)  # in lower case
    name = models.CharField(max_length=200, blank=True)
    role = models.CharField(max_length=10, choices=Role)
    customer = models.ForeignKey("feeds.Customer", models.CASCADE, null=True, blank=True, related_name="people")
    is_active = models.BooleanField(default=True)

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
    def actor(self) -> Actor:
        return Actor(self.email, Role(self.role), self.customer_id)
