"""Quote the postage for a parcel, in cents."""

ZONES = {"home": 0, "europe": 400, "world": 900}
MAX_GRAMS = 20000


def base_rate(grams):
    if grams <= 500:
        return 350
    elif grams <= 2000:
        return 550
    return 550 + 120 * ((grams - 1001) // 1000)
