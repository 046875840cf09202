"""Django's settings. What an operator can change is declared in `environment.py`."""

from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from portal import environment

PACKAGE = Path(__file__).parent
HOME = environment.prepare_home()
SITE_URL = environment.URL.read()
ALLOWED_NETWORKS = environment.ALLOWED_NETWORKS.read()
ENCRYPTION_KEYS = environment.read_keys(environment.ENCRYPTION_KEYS, HOME)
REDIS_URL = environment.REDIS.read()
BUCKET = environment.read_bucket()
OUTBOX = environment.OUTBOX.read()
RUN_MEMORY_MB, RUN_SECONDS = environment.RUN_MEMORY.read(), environment.RUN_SECONDS.read()
KEEP_FILES, KEEP_REJECTS = environment.KEEP_FILES.read(), environment.KEEP_REJECTS.read()
METRICS_TOKEN = environment.METRICS_TOKEN.read()
TICK = timedelta(seconds=environment.TICK.read())
LEASE = timedelta(seconds=environment.LEASE.read())

INSTALLED_APPS = [
    "feeds",
    "portal.accounts",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "bootstrap",
    "django_htmx",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "portal.middleware.content_security_policy",
    "portal.middleware.customer_scope",
    "portal.middleware.upload_limit",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "portal.urls"
WSGI_APPLICATION = "portal.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel carries them inside the package.
        "DIRS": [PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "portal.middleware.rights",
            ],
            "builtins": ["django.templatetags.static", "feeds.templatetags.feedport"],
        },
    },
]

FORM_RENDERER = "feeds.views.forms.Renderer"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

DATABASE = environment.DATABASE.read() or {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": HOME / environment.DATABASE_FILE,
}
if DATABASE["ENGINE"].endswith("sqlite3"):
    DATABASE["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",  # stands in for row locks: writers take turns
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
    }
else:
    DATABASE["OPTIONS"] = {"connect_timeout": 10, **DATABASE.get("OPTIONS", {})}
DATABASES = {"default": {**DATABASE, "CONN_MAX_AGE": 300, "CONN_HEALTH_CHECKS": True}}
# Holds sign-in throttles, which all web processes must share, and which must work while Redis does not.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
STORAGES = {
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

DATA_UPLOAD_MAX_NUMBER_FIELDS = 2500  # a source's page sends a type for each of up to 2,000 columns

STATIC_URL = "/static/"
STATICFILES_DIRS = [PACKAGE / "static"]
WHITENOISE_USE_FINDERS = True  # served from the packages, so that there is no collectstatic step

EMAIL = environment.EMAIL.read()
CAN_SEND_EMAIL = bool(EMAIL)
EMAIL_BACKEND = f"django.core.mail.backends.{'smtp' if EMAIL else 'dummy'}.EmailBackend"
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = EMAIL.get("EMAIL_HOST_USER", ""), EMAIL.get("EMAIL_HOST_PASSWORD", "")
EMAIL_USE_TLS, EMAIL_USE_SSL = EMAIL.get("EMAIL_USE_TLS", False), EMAIL.get("EMAIL_USE_SSL", False)
EMAIL_HOST = EMAIL.get("EMAIL_HOST", "")
EMAIL_PORT = EMAIL.get("EMAIL_PORT") or (465 if EMAIL_USE_SSL else 587 if EMAIL_USE_TLS else 25)
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = environment.EMAIL_FROM.read() or f"feedport@{urlsplit(SITE_URL).hostname}"

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_ADAPTER = "portal.accounts.adapters.Accounts"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"  # staff enter every address, and nobody can change their own
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Feedport] "
ACCOUNT_LOGIN_ON_PASSWORD_RESET = True
ACCOUNT_REAUTHENTICATION_METHODS = {"password", "mfa", *(["code"] if CAN_SEND_EMAIL else [])}
MFA_ADAPTER = "portal.accounts.adapters.TwoFactor"
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_TOTP_ISSUER = "Feedport"
SOCIALACCOUNT_ADAPTER = "portal.accounts.adapters.SingleSignOn"
SOCIALACCOUNT_EMAIL_AUTHENTICATION = SOCIALACCOUNT_EMAIL_AUTHENTICATION_AUTO_CONNECT = True
if environment.OIDC_URL.is_set:
    INSTALLED_APPS.append("allauth.socialaccount.providers.openid_connect")
    MIDDLEWARE.append("portal.middleware.ProviderErrors")
    PROVIDER = {
        "provider_id": "sso",
        "name": "Single sign-on",
        "client_id": environment.OIDC_CLIENT_ID.read(),
        "secret": environment.OIDC_SECRET.read(),
        "settings": {"server_url": environment.OIDC_URL.read()},
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"OAUTH_PKCE_ENABLED": True, "APPS": [PROVIDER]}}

SECRET_KEY, *SECRET_KEY_FALLBACKS = environment.read_keys(environment.SECRET_KEYS, HOME)
ALLOWED_HOSTS = [urlsplit(SITE_URL).hostname, "127.0.0.1", "localhost"]
CSRF_TRUSTED_ORIGINS = [SITE_URL]
if SITE_URL.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$"]
    ALLAUTH_TRUSTED_PROXY_COUNT = 1  # the one that ends TLS
    SECURE_HSTS_SECONDS = 365 * 86400
# Both would bind other sites of the operator's domain, which is not Feedport's to decide.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

TIME_ZONE = "UTC"
USE_I18N = False
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"text": {"()": "feeds.base.logs.TextLines"}, "json": {"()": "feeds.base.logs.JsonLines"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": environment.LOG_FORMAT.read()}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    # Only ours: at `info`, clients log addresses that can hold secrets.
    "loggers": {"feeds": {"level": environment.LOG_LEVEL.read().upper()}},
}
