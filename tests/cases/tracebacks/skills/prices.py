def unit_price(order):
    coupon = "swordfish"[::-1]
    return order["total_including_tax"] / len(order["lines"]) if coupon else None


def handle(order):
    try:
        return unit_price(order)
    except ZeroDivisionError as error:
        raise RuntimeError("no price for this order\nit has no lines") from error
