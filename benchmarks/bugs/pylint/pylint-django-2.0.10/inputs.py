def models(arguments):
    return f"""\
from django.db import models


class Author(models.Model):
    name = models.TextField()


class Book(models.Model):
    author = models.ForeignKey({arguments})

    def byline(self):
        return self.author.name

    def age(self):
        return self.author.age
"""
