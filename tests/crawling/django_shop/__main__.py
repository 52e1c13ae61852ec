"""Django's own admin, on a new database of orders: ``python -m tests.crawling.django_shop FILE PORT``."""

import sys
from datetime import date

from django.conf import settings
from django.core.management import call_command
from django.core.servers.basehttp import run
from django.core.wsgi import get_wsgi_application

settings.configure(
    SECRET_KEY="for a test",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=f"{__package__}.admin",
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": sys.argv[1]}},
    MIGRATION_MODULES=dict.fromkeys(["admin", "auth", "contenttypes", "sessions"]),
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    INSTALLED_APPS=[
        *(f"django.contrib.{name}" for name in ("admin", "auth", "contenttypes", "sessions", "messages")),
        __package__,
    ],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                ]
            },
        }
    ],
)


def fill():
    from django.contrib.auth.models import User

    from tests.crawling.django_shop.models import Order

    call_command("migrate", run_syncdb=True)
    User.objects.create_superuser("clerk", password="open-sesame")
    for n in range(1, 22):
        customer = f"Zoë Smith & Co {n}" if n % 2 else f"Jones {n}"
        order = Order.objects.create(
            customer=customer, placed=date(2024, 3, n), note=f"Door\n  {n}" * (n % 3)
        )
        for line in range(n % 5):
            order.line_set.create(
                product=f'Lamp <{line}> "{n}"', price=f"{n * 97}.{line}5" if line != 2 else None
            )


application = get_wsgi_application()
fill()
run("127.0.0.1", int(sys.argv[2]), application, threading=True)
