# pragma version ^0.4.0
"""A token, with one function and one event for each kind of value that we decode."""

struct Entry:
    owner: address
    change: int128
    memo: String[32]

event Transfer:
    sender: indexed(address)
    receiver: indexed(address)
    value: uint256

event Noted:
    text: String[32]
    tag: indexed(String[32])
    blob: Bytes[8]
    level: indexed(int8)

balanceOf: public(HashMap[address, uint256])


@deploy
def __init__():
    self.balanceOf[msg.sender] = 10**30


@external
def transfer(receiver: address, amount: uint256):
    self.balanceOf[msg.sender] -= amount
    self.balanceOf[receiver] += amount
    log Transfer(sender=msg.sender, receiver=receiver, value=amount)


@external
def note(tag: String[32], text: String[32], level: int8):
    log Noted(text=text, tag=tag, blob=b"\x00\xff", level=level)


@external
@pure
def mirror(entry: Entry, sizes: DynArray[uint8, 4], code: bytes4, flag: bool) -> (Entry, DynArray[uint8, 4], bytes4, bool):
    assert entry.change != 0, "nothing changes"
    return Entry(owner=entry.owner, change=-entry.change, memo=entry.memo), sizes, code, not flag
