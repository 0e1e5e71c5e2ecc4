"""A user's code, written against the first release. It is type-checked, and run."""

from datetime import UTC, date, datetime

import plasmkit

from . import bookshop, pens


def shop(url: str) -> None:
    with bookshop.Client(base_url=url, timeout=10, max_retries=0) as client:
        books: plasmkit.Rows[bookshop.models.Book] = client.book.query(genre="gothic")
        assert {book.genre for book in books} == {"gothic"}
        assert len(client.book.query().all()) > 5
        book = client.book.get(bookshop.models.BookId(4))
        assert plasmkit.problems(book) == [] and plasmkit.raw(book)["id"] == 4
        author = client.book.author(book)
        assert author is not None and isinstance(author.born, date)
        assert book in client.author.books(author).take(20)
        order = client.order.create(book_id=book, quantity=1, collect_on=date(2031, 3, 1))
        assert (order.status, order.collect_on) == ("placed", date(2031, 3, 1))
        assert client.with_options(strict=True).order.cancel(order).status == "cancelled"
        found = client.programs.in_stock(genre="romance", since=1813)
        assert found and all(row.year >= 1813 for row in found)
        assert client.run("Book($id)[title]", id=4) == [[{"title": book.title}]]
        try:
            client.book.get(999)
        except plasmkit.NotFound as error:
            assert error.status == 404
        else:
            raise AssertionError("there is no such book")


async def shop_awaited(url: str) -> None:
    async with bookshop.AsyncClient(base_url=url) as client:
        author = await client.author.get("austen")
        assert {b.author_id async for b in client.author.books(author)} == {"austen"}
        order = await client.order.create(book_id=1, quantity=1)
        assert (await client.order.cancel(order.id)).status == "cancelled"
        assert await client.programs.in_stock(genre="romance", since=1813)


def visit(client: pens.Client) -> None:
    pen = client.pen.get(site="north", number=7)
    assert pen.pet is not None and pen.pet.born_at == datetime(2020, 1, 2, tzinfo=UTC)
    assert isinstance(pen.pet.contact, pens.models.PetContactOption2)
    assert isinstance(pen.home, pens.models.HomeOption2) and pen.pet.nickname is None
    made = client.visit.create(
        tags=("a", "b"),
        pet={"name": "Rex", "extra": [1, {"x": None}]},
        to={"city": "Bath", "zip-code": "BA1"},
        reason=pens.models.VisitCreateVet(pet=pens.models.Pet(name="Tom")),
    )
    assert made.id == "v1"
    assert client.pen.split(pen) == [pen]
    reply: plasmkit.Reply = client.pen.delete(pen)
    assert reply.status == 200
    assert client.programs.one(site="north", number=7) == pen
    assert client.programs.both(site="north").a.site == "north"
    client.programs.drop(site="north", number=7)


async def visit_awaited(client: pens.AsyncClient) -> None:
    pen = await client.programs.one(site="north", number=7)
    assert await client.pen.split(site="north", number=7) == [pen]
    assert (await client.pen.delete(pen)).status == 200
    await client.programs.drop(site="north", number=7)


def mistakes(client: bookshop.Client, order: bookshop.models.Order) -> None:
    """Never run. Under `--strict`, mypy objects if one of these is no longer an error."""
    client.book.get(order.id)  # type: ignore[arg-type]
    client.book.query(genre="horror")  # type: ignore[arg-type]
    client.order.create(book_id=1)  # type: ignore[call-arg]
