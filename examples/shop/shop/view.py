from shop.cart import Item, total


def receipt(items: list[Item]) -> str:
    # The word total in a comment is no reference.
    return f"{total(items)} cents"


def gift_card() -> int:
    return total("one gift card")  # Wrong on purpose.
