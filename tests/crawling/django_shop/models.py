from django.db import models


class Order(models.Model):
    customer = models.CharField(max_length=50)
    placed = models.DateField()
    note = models.TextField(blank=True)

    def __str__(self):
        return f"Order {self.pk}"


class Line(models.Model):
    order = models.ForeignKey(Order, models.CASCADE)
    product = models.CharField(max_length=50)
    price = models.DecimalField(max_digits=8, decimal_places=2, null=True)
