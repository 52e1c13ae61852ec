from django.contrib import admin
from django.urls import path

from tests.crawling.django_shop.models import Line, Order


class Lines(admin.TabularInline):
    model = Line


admin.site.register(Order, inlines=[Lines], search_fields=["customer"], list_per_page=4)
urlpatterns = [path("admin/", admin.site.urls)]
