"""Contract calls and logs, against a real EVM."""

import asyncio
import re

import pytest

from plasmkit import ApiError, DecodeError
from tests.support.generate import generate_from
from tests.support.scripted import Blocking
from tests.wire.evm import catalog

CATALOG = catalog.CATALOG
pytestmark = pytest.mark.live

SUPPLY = 10**30
TRANSFER = "transfer(address,uint256)"
NOTE = "note(string,string,int8)"


@pytest.fixture(scope="module")
def node():
    """Blocks 2, 3 and 8 hold transfers, 4 and 5 notes, and 6 and 7 nothing."""
    from tests.wire.evm.node import Node

    node = Node()
    try:
        _, ada, bo, *_ = node.accounts
        node.first = node.transact(TRANSFER, ada, 2**70)
        node.transact(TRANSFER, bo, 2)
        node.transact(NOTE, b"bees", "Grüße".encode(), -3)
        node.transact(NOTE, b"wasps", b"a\xff", 1)
        node.chain.mine_blocks(2)
        node.transact(TRANSFER, ada, 3)
        yield node
    finally:
        node.close()


@pytest.fixture(params=["sync", "async"])
def connect(request, node):
    """Makes a package's client for the node, with its own connections."""
    node.requests.clear()
    clients = []

    def make(package, **options):
        options = {"base_url": node.url, "max_retries": 0} | options
        if request.param == "sync":
            clients.append(package.Client(**options))
        else:
            clients.append(Blocking(package.AsyncClient(**options), runner))
        return clients[-1]

    with asyncio.Runner() as runner:
        yield make
        for client in clients:
            client.close()


@pytest.fixture
def client(connect, package):
    return connect(package, token="sesame-123")


def spans(node):
    return [
        (int(p["fromBlock"], 16), int(p["toBlock"], 16)) for _, [p] in node.requests
    ]


def test_a_call_gives_decimal_text_and_a_checksummed_address(node, client):
    ada = node.accounts[1]
    row = client.balance.get(ada.lower(), at=node.ledger)
    assert ada != ada.lower()
    assert row.model_dump() == {"account": ada, "balance": str(2**70 + 3)}


def test_a_call_may_name_a_block(node, client):
    owner, at = node.accounts[0], node.ledger
    assert client.balance.at_start(owner, at=at).balance == str(SUPPLY)
    assert client.balance.get(owner, at=at).balance == str(SUPPLY - 2**70 - 5)


def test_tuples_arrays_and_bytes_go_both_ways(node, client):
    ada = node.accounts[1]
    row = client.mirror.look(
        at=node.ledger,
        entry=[ada.lower(), "5", "é"],
        sizes=[1, "0xff"],
        code="0xABCD0001",
        flag=False,
    )
    assert row.model_dump() == {
        "code": "0xabcd0001",
        "entry": [ada, "-5", "é"],
        "sizes": ["1", "255"],
        "flag": True,
    }


def test_a_revert_is_an_api_error(node, client):
    with pytest.raises(ApiError, match="reverted.*nothing changes"):
        client.mirror.look(
            at=node.ledger,
            entry=[node.ledger, 0, ""],
            sizes=[],
            code="0x00000000",
            flag=True,
        )


def test_an_address_with_no_contract_says_so(node, client):
    with pytest.raises(DecodeError, match=f"with a contract at {node.accounts[3]}"):
        client.balance.get(node.ledger, at=node.accounts[3])


def test_a_scan_covers_each_block_once_and_outlives_empty_spans(node, client):
    found = client.transfer.query(at=node.ledger, from_block=0, to_block=8).all()
    assert spans(node) == [(0, 1), (2, 3), (4, 5), (6, 7), (8, 8)]
    assert [row.value for row in found] == [2**70, 2, 3]
    tx = node.first["transaction_hash"]
    assert found[0].model_dump() == {
        "id": f"{tx}:0",
        "sender": node.accounts[0],
        "to": node.accounts[1],
        "value": 2**70,
        "token": node.ledger,
        "block": 2,
        "tx": tx,
        "index": 0,
        "removed": False,
    }


def test_a_scan_stops_at_max_pages_and_resumes_elsewhere(node, connect, package):
    scan = {"at": node.ledger, "from_block": 3, "to_block": 8}
    pages = []
    with pytest.raises(DecodeError, match="max_pages"):
        pages += connect(package, token="t", max_pages=2).transfer.query(**scan).pages()
    [last] = (
        connect(package, token="t").transfer.query(**scan).pages(after=pages[-1].next)
    )
    assert [[row.value for row in page.rows] for page in [*pages, last]] == [
        [2],
        [],
        [3],
    ]
    assert (spans(node), last.next) == ([(3, 4), (5, 6), (7, 8)], None)


def test_topics_filter_by_one_value_or_by_any(node, client):
    _, ada, bo, cy, *_ = node.accounts
    assert [r.block for r in client.transfer.unpaged(at=node.ledger, to=ada)] == [2, 8]
    either = client.transfer.query(
        at=node.ledger, to=[cy, bo], from_block=2, to_block=3
    )
    assert [row.block for row in either] == [3]


@pytest.mark.parametrize("filter", [{"tag": "bees"}, {"level": -3}])
def test_indexed_and_other_inputs_are_counted_apart(node, client, filter):
    [note] = client.note.query(at=node.ledger, **filter)
    assert (note.text, note.blob, note.level) == ("Grüße", "0x00ff", "-3")
    assert re.fullmatch("0x[0-9a-f]{64}", note.tag)


def test_a_string_that_is_not_utf_8_does_not_stop_a_scan(node, client):
    assert [note.text for note in client.note.query(at=node.ledger)] == [
        "Grüße",
        "a\ufffd",
    ]


@pytest.mark.corpus
def test_a_public_erc_20_catalog(shared, tmp_path, node, connect):
    folder = shared / "corpus/catalogs/evm-erc20"
    [address] = set(
        re.findall("0x[0-9a-f]{40}", (folder / "mappings.yaml").read_text())
    )
    node.aliases[address] = node.ledger
    token, (owner, ada, bo, *_) = (
        connect(generate_from(tmp_path, folder)),
        node.accounts,
    )
    transfers = token.transfer.query(from_block=0, to_block=8).all()
    assert [(t.from_, t.to, t.value) for t in transfers] == [
        (owner, ada, str(2**70)),
        (owner, bo, "2"),
        (owner, ada, "3"),
    ]
    assert transfers[0].event_id == f"{node.first['transaction_hash']}:0"
    assert token.balance.get(bo).balance == "2"
