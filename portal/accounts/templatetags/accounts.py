from django import forms, template
from django.contrib.auth.password_validation import password_validators_help_texts

register = template.Library()
LABELS = {
    "login": "E-mail address",
    "email": "E-mail address",
    "recipient": "E-mail address",
    "remember": "Keep me signed in",
    "oldpassword": "Current password",
    "password1": "New password",
    "password2": "New password again",
    "code": "Code",
}


@register.filter
def reworded(form: forms.Form) -> forms.Form:
    """One of django-allauth's forms, in Feedport's words."""
    for field in form:
        field.label = LABELS.get(field.name, field.label)
        if field.name == "password1":
            field.help_text = " ".join(password_validators_help_texts())
        field.field.widget.attrs.pop("placeholder", None)  # it repeats the label
    return form
