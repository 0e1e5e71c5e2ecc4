import inspect
import json
from operator import attrgetter

import pytest

from plasmkit.openapi.words import prose
from tests.openapi.documents import INT, document, obj, op


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("<p>Gets a <code>Pot</code>.</p>\n\n<p>More.</p>", "Gets a `Pot`."),
        (
            'See <a href="/x">the <B>guide</B></a>.<br/>Then go.',
            "See the guide. Then go.",
        ),
        ("<!-- x -->\n\n<ul><li>One</li><li>two</li></ul>", "One. two"),
        ("<h2>Modes</h2>\n<ol><li>Fast!<li><p>Slow</p></ol>", "Modes. Fast! Slow"),
        (
            "<table><tr><th>Plan</th> <th>Rate</th></tr><tr><td>free</td><td>1</td></tr></table>",
            "Plan, Rate. free, 1",
        ),
        ("<details open><summary>Why</summary>So.</details>", "Why. So."),
        ('<a title="a > b" download>Get</a> <del>it</del>', "Get it"),
        ("<Note>Slow.</Note> Send <note>x</note>", "Slow. Send <note>x</note>"),
        ("If a <b and c> d, List<String>", "If a <b and c> d, List<String>"),
        ("1 &lt; 2 &amp; ?a=1&copy=2", "1 < 2 & ?a=1&copy=2"),
        (
            "As <owner>/<table>, or `<b>x</b>`; a<b",
            "As <owner>/<table>, or `<b>x</b>`; a<b",
        ),
    ],
)
def test_descriptions_lose_their_html_and_nothing_else(written, plain):
    assert prose(written) == plain


def test_signed_numbers_get_telling_names(imported):
    votes = obj(**{"+1": INT, "-1": INT})
    get = op(obj(votes=votes, id=INT), operationId="tally/get")
    api = imported(document({"GET /tally": get}))
    result = method(api, {"votes": {"+1": 5, "-1": 2}})()
    assert (result.votes.plus_1, result.votes.minus_1) == (5, 2)
    assert result.votes.model_dump(by_alias=True) == {"+1": 5, "-1": 2}


def test_a_credential_is_named_for_the_catalog(imported):
    schemes = {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}}
    api = imported(
        document({"GET /a": op()}, components=schemes, info={"title": "API"})
    )
    assert api.domain["x-credentials"]["key"]["env"] == "PLASM_ORCHARD_TOKEN"


def test_a_deprecated_method_warns_its_caller(imported):
    api = imported(document({f"GET /{'a' * 70}": op(obj(id=INT), deprecated=True)}))
    with pytest.warns(DeprecationWarning, match="GET /a") as caught:
        assert (old := method(api))().id == 1
    assert caught[0].filename == __file__ and "Deprecated." in inspect.getdoc(old)


def test_a_deprecated_argument_says_so(imported):
    old = {"name": "size", "in": "query", "deprecated": True, "schema": INT}
    api = imported(document({"GET /a": op(obj(id=INT), parameters=[old])}))
    assert "size: Deprecated." in inspect.getdoc(method(api))


def method(api, *replies):
    """The one method of a client."""
    [listed] = json.loads(api.project.run("methods", "orchard", "--json").out)
    return attrgetter(listed["name"])(api.client(*replies))
