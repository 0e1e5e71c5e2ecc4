"""A typed integration, start to finish: `python -m examples.bookshop.demo`.

It starts the shop's server on loopback, so it needs no account and no network.
"""

from datetime import date

from generated.bookshop import Client
from plasmkit import ApiError

from .server import serve


def browse(shop: Client) -> None:
    # The server sends five books at a time; the client turns the pages.
    print(f"The shop sells {len(shop.book.query().all())} books. The gothic ones:")
    for book in shop.book.query(genre="gothic"):  # mypy rejects a misspelt genre
        print(f"  {book.year}  {book.title}")

    author = shop.author.get("stevenson")
    print(f"{author.name}, born in {author.born.year}, wrote:")  # `born` is a date
    for book in shop.author.books(author):
        print(f"  {book.year}  {book.title}")


def buy(shop: Client) -> None:
    book = shop.book.get(4)
    order = shop.order.create(book_id=book.id, quantity=2, collect_on=date(2031, 3, 1))
    print(f"Order {order.id} is {order.status}: {order.quantity} of {book.title}.")

    try:
        shop.order.create(book_id=book.id, quantity=2)
    except ApiError as error:
        print(f"Two more are refused with {error.status}: {error.body['message']}.")

    order = shop.order.cancel(order.id)  # mypy rejects `book.id` here
    print(f"Order {order.id} is {order.status}: {shop.book.get(book).stock} in stock.")


def main() -> None:
    with serve() as base_url, Client(base_url=base_url) as shop:
        browse(shop)
        buy(shop)


if __name__ == "__main__":
    main()
