"""A template reaches only its data, and cannot take the process down."""

import jinja2
import pytest

from plasmkit.values import templates

GROW = "{% set n = namespace(x=1) %}"


@pytest.mark.parametrize(
    "source, output",
    [
        (" {{ from }} {{ flag }} {{ row }} <b> ", '1.5 true {"a":[1]} <b>'),
        ("{% for n in row.a %}{{ n }}é{% endfor %}", "1é"),
    ],
)
def test_values_print_as_they_are_sent(source, output):
    names = {"from": 1.5, "flag": True, "row": {"a": [1]}}
    assert templates.render_computed(source, names) == output


@pytest.mark.parametrize(
    "source",
    [
        "{{ nobody }}",
        "{{ row.nothing }}",
        "{{ row.__class__ }}",
        "{{ row.a.__class__() }}",
        "{{ '{0.__class__}'.format(row) }}",
        "{% include 'pyproject.toml' %}",
        "{{ debug() }}",
        "{{ 'ab' * 10 ** 11 }}",
        "{{ 'ab' * 600000 }}",
        "{{ " + "-" * 60_000 + "1 }}",
        "x" * 70_000,
        GROW + "{% set n.x = n %}{{ n | string }}",
        GROW
        + "{% for _ in range(60) %}{% set n.x = [n.x, n.x] %}{% endfor %}{{ n.x }}",
    ],
    ids=lambda source: source[-40:],
)
def test_what_a_template_may_not_do_is_an_error(source):
    with pytest.raises(ValueError, match=r"\w"):
        templates.render_computed(source, {"row": {"a": [1]}})


def test_a_template_cannot_change_its_data():
    row = {"a": [1]}
    assert templates.render_computed("{{ row.a.pop() }}", {"row": row}) == "1"
    assert row == {"a": [1]}


def test_check_names_the_line():
    assert templates.check("{{ a }}") is None
    assert "line 2" in templates.check("\n{% if %}")
    assert "too deeply" in templates.check("{{ " + "-" * 60_000 + "1 }}")


def test_text_filters_give_what_jinja_gives():
    source = """
    {{ s|truncate(8) }} {{ s|truncate(9, true, '!', 0) }} {{ s|truncate(length=40) }}
    {{ s|wordwrap(10) }} {{ s|center(40) }} {{ s|wordcount + 1 }} {{ 'ab'|join('-') }}
    {{ rows|join(', ', attribute='a.0') }} {{ rows|map(attribute='a')|first|join }}"""
    names = {"s": "The long walk to the sea", "rows": [{"a": [1, 2]}, {"a": [3]}]}
    assert templates.render_rows(source, names) == jinja2.Template(source).render(names)


def test_filters_print_values_as_the_template_does():
    source = "{{ [1, n, true]|join(',') }}|{{ n|join }}|{{ n|truncate(5) }}"
    assert templates.render_rows(source, {"n": None}) == "1,,true||"


@pytest.mark.parametrize(
    "tag",
    ["{{ row.b }}", "{{ row.b | upper }}", "{{ row.b == 1 }}", "{% set a = b.c %}"],
)
def test_an_undefined_value_is_named(tag):
    with pytest.raises(ValueError) as caught:
        templates.render_computed("ééé {{ row }}\n" + tag + " {{ 1 }}", {"row": {}})
    assert f"undefined value in `{tag}` (line 2" in str(caught.value)
