"""The two bodies that carry a whole e-mail."""

import base64
import email
import email.policy

import pytest

from plasmkit import ArgumentError
from tests.wire.spell import cap, entity, http

PARENT = {"kind": "hydrate_invoke_target", "get": "message_get", "prefix": "parent"}
CATALOG = {
    "entities": {
        "Message": entity(
            "id threadId headerFrom headerReplyTo headerSubject headerMessageId headerReferences"
        )
    },
    "capabilities": {
        "message_get": cap("get", "Message", http("GET messages/{id}")),
        "message_send": cap(
            "action",
            "Message",
            http("POST send", body={"type": "gmail_rfc5322_send_body"}),
            "from! to! subject! plainBody! threadId inReplyTo references",
        ),
        "message_reply": cap(
            "action",
            "Message",
            http("POST send", body={"type": "gmail_rfc5322_reply_send_body"}),
            "from! plainBody! to subject",
            preflight=[PARENT],
        ),
    },
}
MAIL = {
    "from_": "ada@a.example",
    "to": "bo@b.example",
    "subject": "Hi",
    "plain_body": "Text",
}
ORIGINAL = {
    "id": "m",
    "headerFrom": "Bo <bo@b.example>",
    "headerSubject": "Hi",
    "headerMessageId": "<1@b>",
}


def message_bytes(api):
    assert "=" not in api.body["raw"]
    return base64.urlsafe_b64decode(api.body["raw"] + "==")


def message(api):
    parsed = email.message_from_bytes(message_bytes(api), policy=email.policy.default)
    assert not parsed.defects
    return parsed


def test_the_lines_of_a_message(api, client):
    api.reply(b"", b"")
    more = {
        "plain_body": "é\nb\r\nc\r",
        "thread_id": "t",
        "in_reply_to": "<1@b>",
        "references": "",
    }
    client.message.send(**MAIL | more)
    assert message_bytes(api).decode().split("\r\n")[2:] == [
        "From: ada@a.example",
        "To: bo@b.example",
        "Subject: Hi",
        "MIME-Version: 1.0",
        'Content-Type: text/plain; charset="UTF-8"',
        "Content-Transfer-Encoding: 8bit",
        "In-Reply-To: <1@b>",
        *["", "é", "b", "c", ""],
    ]
    first = message(api)
    assert (first.keys()[:2], api.body["threadId"]) == (["Message-ID", "Date"], "t")
    assert first["Date"].datetime.tzinfo is not None
    client.message.send(**MAIL)
    assert message(api)["Message-ID"] != first["Message-ID"]
    assert list(api.body) == ["raw"]


@pytest.mark.parametrize(
    "subject",
    [
        "Grüße 🐝",
        "é" * 600,
        "word " * 300 + "end",
        "é =?utf-8?q?x=0D=0ABcc:_eve@e.example?=",
    ],
    ids=["short", "long", "long in ASCII", "like an encoded word"],
)
def test_any_subject_arrives_as_it_was_written(api, client, subject):
    api.reply(b"")
    client.message.send(**MAIL | {"subject": subject})
    lines = message_bytes(api).decode("ascii").split("\r\n")
    assert max(map(len, lines)) < 998
    assert (message(api)["Subject"], message(api)["Bcc"]) == (subject, None)


def test_names_are_encoded_and_addresses_stay_usable(api, client):
    api.reply(b"")
    to = '"Ås, Zoë" <z@bücher.example>, "Bo, B." <bo@b.example>, c@c.example'
    client.message.send(**MAIL | {"to": to})
    assert message_bytes(api).isascii()
    assert [(a.display_name, a.addr_spec) for a in message(api)["To"].addresses] == [
        ("Ås, Zoë", "z@xn--bcher-kva.example"),
        ("Bo, B.", "bo@b.example"),
        ("", "c@c.example"),
    ]


def test_a_long_list_of_references_is_folded_and_not_encoded(api, client):
    api.reply(b"")
    references = " ".join(f"<{n:090}@b.example>" for n in range(12))
    client.message.send(**MAIL, references=references)
    assert references.encode() in message_bytes(api).replace(b"\r\n ", b" ")
    assert max(map(len, message_bytes(api).split(b"\r\n"))) < 998


@pytest.mark.parametrize(
    "change, said",
    [
        ({"subject": "Hi\r\nBcc: eve@e.example"}, "line break"),
        ({"to": "bo@b.example\n"}, "line break"),
        ({"to": "zoë@b.example"}, "cannot be encoded"),
        ({"plain_body": ""}, "needs `plainBody`"),
    ],
)
def test_a_message_that_cannot_be_written_is_not_sent(api, client, change, said):
    with pytest.raises(ArgumentError, match=said):
        client.message.send(**MAIL | change)
    assert api.requests == []


@pytest.mark.parametrize(
    "parent, arguments, header, value",
    [
        ({}, {}, "To", "bo@b.example"),
        ({"headerReplyTo": '"<x>" <list@b.example>'}, {}, "To", "list@b.example"),
        (
            {"headerReplyTo": None, "headerFrom": "c@c.example (C)"},
            {},
            "To",
            "c@c.example",
        ),
        ({}, {"to": "d@d.example"}, "To", "d@d.example"),
        ({}, {}, "Subject", "Re: Hi"),
        ({"headerSubject": "RE:Hi"}, {}, "Subject", "RE:Hi"),
        ({}, {"subject": "Other"}, "Subject", "Other"),
        ({}, {}, "References", "<1@b>"),
        ({"headerReferences": "<0@a>"}, {}, "References", "<0@a> <1@b>"),
    ],
)
def test_a_reply_is_made_from_its_parent(api, client, parent, arguments, header, value):
    api.reply(ORIGINAL | {"threadId": "t"} | parent, b"")
    client.message.reply("m", from_="ada@a.example", plain_body="Yes", **arguments)
    assert (message(api)[header], message(api)["In-Reply-To"]) == (value, "<1@b>")
    assert api.body["threadId"] == "t"


@pytest.mark.parametrize(
    "parent", [{"headerMessageId": None}, {"headerFrom": "Nobody"}]
)
def test_a_reply_needs_the_parents_id_and_an_address(api, client, parent):
    api.reply(ORIGINAL | parent)
    with pytest.raises(ArgumentError, match="the e-mail needs"):
        client.message.reply("m", from_="ada@a.example", plain_body="Yes")
    assert api.targets == ["GET /messages/m"]
