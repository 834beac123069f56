"""Quote the postage for a parcel, in cents."""

ZONES = {"home": 0, "europe": 400, "world": 900}
MAX_GRAMS = 20000


def base_rate(grams):
    if grams <= 500:
        return 350
    elif grams <= 2000
        return 550
    return 550 + 120 * ((grams - 1001) // 1000)


def handle(grams, zone="home"):
    """Each started kilogram above two costs 120 more. Overweight parcels are refused."""
    if not 0 < grams <= MAX_GRAMS:
        raise ValueError(f"cannot post {grams} g")
    return base_rate(grams) + ZONES[zone]
