"""A stream hides what the whole text would, however it is cut."""

import random

import pytest

from plasmkit.plugs.builtin.redactor import KNOWN_PATTERNS
from plasmkit.runtime.secret_search import MAX_HELD, RedactingStream, SecretFinder

KEY = "-----BEGIN RSA PRIVATE KEY-----\nMIIE+/=\n-----END RSA PRIVATE KEY-----"
TOKENS = ["sk-" + "a1" * 12, "ghp_" + "Z" * 36, "AKIA" + "7" * 16, KEY]
WORDS = [*TOKENS, "abab", "hunter2", "hunt", "pin=", "12", "34", "xy", "zw", "ab", "a"]
WORDS += [" ", " ", "\n", "sk-", "é", "-"]
SECRETS = SecretFinder(
    ["abab", "hunter2"], [r"(?<=pin=)\d+", "xy(?:zwzw)?", *KNOWN_PATTERNS], "#"
)


def streamed(pieces, secrets=SECRETS):
    stream = RedactingStream(secrets)
    return [*map(stream.add, pieces), stream.flush()]


@pytest.mark.parametrize("token", TOKENS)
def test_known_kinds_are_hidden(token):
    assert SECRETS.hide(f"Use {token}; soon.") == "Use #; soon."


def test_any_cut_gives_the_same_text():
    chance = random.Random(9)
    for _ in range(250):
        text = "".join(chance.choices(WORDS, k=chance.randrange(1, 25)))
        cuts = sorted(chance.choices(range(len(text)), k=chance.randrange(len(text))))
        pieces = [text[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        assert "".join(streamed(pieces)) == SECRETS.hide(text), pieces


def test_only_what_may_start_a_secret_is_held():
    assert streamed(["We go. ", "We hun", "g it."]) == [
        "We go. ",
        "We ",
        "hung it.",
        "",
    ]


def test_the_rest_of_a_secret_is_hidden_after_a_flush():
    stream = RedactingStream(SECRETS)
    shown = [stream.add("It is hu"), stream.flush(), stream.add("nter2!")]
    assert shown == ["It is ", "hu", "#!"]


def test_what_is_held_is_bounded():
    stream = RedactingStream(SecretFinder([], ["<[^>]*>"], "#"))
    assert stream.add("<" + "x" * MAX_HELD) == "#" and not stream.held
