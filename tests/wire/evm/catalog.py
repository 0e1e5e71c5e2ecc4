"""The catalog of the contract in `ledger.vy`. Every call is told its address."""

from tests.wire.spell import cap, const, entity, var

BALANCE = "function balanceOf(address account) view returns (uint256)"
ENTRY = "(address owner, int128 change, string memo)"
MIRROR = (
    f"mirror({ENTRY}, uint8[], bytes4, bool) returns ({ENTRY}, uint8[], bytes4, bool)"
)
TRANSFER = "event Transfer(address indexed from, address indexed to, uint256 value)"
NOTED = "event Noted(string text, string indexed tag, bytes blob, int8 indexed level)"


def sources(**places):
    """Each is a type and an index, as in `output 0`, or else a key of the log."""
    return {
        field: (
            {"type": place.split()[0], "index": int(place.split()[1])}
            if " " in place
            else {"type": "log_meta", "key": place}
        )
        for field, place in places.items()
    }


def evm(transport, **keys):
    return {"transport": transport, "chain": 1, "contract": var("at"), **keys}


def balance(argument, **keys):
    decode = sources(account="input 0", balance="output 0")
    return evm("evm_call", function=BALANCE, args=[argument], decode=decode, **keys)


TRANSFERS = evm(
    "evm_logs",
    event=TRANSFER,
    topics=[const(None), var("to")],
    decode=sources(
        id="event_id",
        sender="topic 0",
        to="topic 1",
        value="data 0",
        token="address",
        block="block_number",
        tx="transaction_hash",
        index="log_index",
        removed="removed",
    ),
)
BY_TWO = {"location": "block_range", "params": {"range_size": {"fixed": 2}}}

CATALOG = {
    "entities": {
        "Balance": entity("account balance", {"balance": {"path": "held.amount"}}),
        "Mirror": entity("code entry:json sizes:json flag:bool"),
        "Transfer": entity(
            "id sender to value:int token block:int tx index:int removed:bool"
        ),
        "Note": entity("id text tag blob level"),
    },
    "capabilities": {
        "balance_get": cap("get", "Balance", balance(var("id")), "at!"),
        "balance_at_start": cap("get", "Balance", balance(var("id"), block=1), "at!"),
        "balance_burnt": cap("singleton", "Balance", balance(const(0xDEAD)), "at!"),
        "mirror_look": cap(
            "singleton",
            "Mirror",
            evm(
                "evm_call",
                function=MIRROR,
                args=[var(name) for name in ("entry", "sizes", "code", "flag")],
                decode=sources(
                    entry="output 0", sizes="output 1", code="output 2", flag="output 3"
                ),
            ),
            "at! entry:json! sizes:json! code! flag:bool!",
        ),
        "transfer_query": cap(
            "query", "Transfer", TRANSFERS | {"pagination": BY_TWO}, "at! to:strs"
        ),
        "transfer_unpaged": cap("query", "Transfer", TRANSFERS, "at! to"),
        "note_query": cap(
            "query",
            "Note",
            evm(
                "evm_logs",
                event=NOTED,
                topics=[var("tag"), var("level")],
                decode=sources(
                    id="event_id",
                    text="data 0",
                    tag="topic 0",
                    blob="data 1",
                    level="topic 1",
                ),
            ),
            "at! tag level:int",
        ),
    },
}
