"""The mistakes in a template that are found before anything is sent."""

import pytest

from plasmkit import ProgramError


def program(body):
    return f"w = Work(1)[title]\nall = Work[id, year, meta]\nt = all, w <<T\n{body}\nT"


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("{{ nope }}", "nope"),
        ("{{ nope.a | default(1) }}", "nope"),
        ("{{ w.title | shout }}", "shout"),
        ("{{ w.title is loud }}", "loud"),
        ("{{ w.year }}", "year"),
        ("{{ rows[0].yeer }}", "yeer"),
        ("{{ (all | last)['yeer'] + 1 }}", "yeer"),
        (
            "{% for r in rows[:2] | sort(attribute='id') %}{{ r.yeer }}{% endfor %}",
            "yeer",
        ),
        (
            "{% for r in rows %}{% if r.id > 1 %}{{ r.yeer|int }}{% endif %}{% endfor %}",
            "yeer",
        ),
        ("{% for r in rows %}{% endfor %}{{ r.id }}", "r"),
    ],
)
def test_an_unknown_name_is_refused(refusal, museum, body, name):
    error = refusal(program(body), museum)
    assert error.code == "template"
    assert f"`{name}` (line 1 of the template)" in error.message


def test_the_nearest_column_is_offered(refusal, museum):
    assert (
        refusal(program("{{ w.titel }}"), museum).correction == "Did you mean `title`?"
    )


@pytest.mark.parametrize(
    "body",
    [
        "{{ nope | default('ok') }}",
        "{{ (w.nope if w.title else 1) | d('ok') }}",
        "{% if w.nope is defined %}{{ w.nope }}{{ w.other }}{% else %}ok{% endif %}",
        "{% if not w.title %}{% elif nope is undefined %}ok{% else %}{{ nope }}{% endif %}",
        "{{ w.nope if 'nope' in w else 'ok' }}",
        "{{ w.get('nope') and w.nope or 'ok' }}",
        "{% set has = nope is defined %}{{ nope if has else 'ok' }}",
        "{% if false %}{{ nope | shout }}{% endif %}ok",
        "{% for r in rows if r.nope is defined %}{{ r.nope }}{% endfor %}ok",
        "{% for r in rows %}{% set r = r.meta %}{{ r.a }}{% endfor %}",
        "{% for w in rows %}{{ w.meta.a if loop.first and w.year }}{% endfor %}",
        "{% for k, v in w.items() %}{{ v }}{% endfor %}",
        "{% for r in rows | map(attribute='meta') %}{{ r.a }}{% endfor %}",
        "{% with w = rows[0].meta %}{{ w.a }}{% endwith %}",
        "{% macro m(w) %}{{ w.a }}{% endmacro %}{{ m(dict(a='ok')) }}",
        "{% filter lower %}OK{% endfilter %}",
    ],
)
def test_a_legal_template_still_renders(server, body):
    work = {"id": 1, "title": "ok", "year": 2, "meta": {"a": "ok"}}
    server.routes = {"/works": [work], "/works/1": work}
    assert server.run(program(body)) == [[{"content": "ok"}]]


def test_a_very_deep_template_is_an_error(server, high_recursion_limit):
    server.routes = {"/works": [], "/works/1": {"id": 1, "title": "ok"}}
    with pytest.raises(ProgramError) as caught:
        server.run(program("{{ w.title" + ".a" * 30_000 + " }}"))
    assert caught.value.code == "template"
