"""Scale a recipe to the number of guests."""


def handle(grams, serves, guests):
    return {ingredient: round(amount * guests / serves) for ingredient, amount in grams.items()}
