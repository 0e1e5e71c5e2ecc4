"""The bookshop demo, run as a newcomer would, and the server behind it."""

import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest

from examples.bookshop.server import serve
from generated.bookshop import Client
from plasmkit import ApiError, NotFound

ROOT = Path(__file__).resolve().parent.parent

OUTPUT = """\
The shop sells 12 books. The gothic ones:
  1818  Frankenstein
  1826  The Last Man
  1886  Strange Case of Dr Jekyll and Mr Hyde
Robert Louis Stevenson, born in 1850, wrote:
  1883  Treasure Island
  1886  Strange Case of Dr Jekyll and Mr Hyde
  1886  Kidnapped
Order 1 is placed: 2 of Frankenstein.
Two more are refused with 409: only 1 in stock.
Order 1 is cancelled: 3 in stock.
"""


@pytest.fixture
def shop():
    with serve() as base_url, Client(base_url=base_url, strict=True) as client:
        yield client


def test_the_demo_prints_its_tour():
    command = [sys.executable, "-m", "examples.bookshop.demo"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr, done.stdout) == (0, "", OUTPUT)


def test_books_come_five_to_a_page(shop):
    assert [len(page.rows) for page in shop.book.query().pages()] == [5, 5, 2]


def test_an_order_leads_to_its_book_and_author(shop):
    order = shop.order.create(book_id=2, quantity=1, collect_on=date(2031, 3, 1))
    assert order.collect_on == date(2031, 3, 1)
    book = shop.order.book(order)
    assert (book.title, book.stock) == ("Pride and Prejudice", 2)
    assert shop.book.author(book).born == date(1775, 12, 16)


def test_cancelling_twice_returns_the_copies_once(shop):
    order = shop.order.create(book_id=1, quantity=3)
    assert order.collect_on is None
    shop.order.cancel(order)
    assert shop.order.cancel(order.id).status == "cancelled"
    assert shop.book.get(1).stock == 3


@pytest.mark.parametrize(("book_id", "quantity"), [(1, 0), (99, 1)])
def test_a_senseless_order_is_refused(shop, book_id, quantity):
    with pytest.raises(ApiError) as caught:
        shop.order.create(book_id=book_id, quantity=quantity)
    assert caught.value.status == 422


def test_an_unknown_book_is_not_found(shop):
    with pytest.raises(NotFound):
        shop.book.get(99)
