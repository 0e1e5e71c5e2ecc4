"""Each mistake in a program over rows: its code, its place and what to write instead."""

import pytest

BINDINGS = """\
all = Work
one = Work(1)
memo = one <<T
T
groups = Work.group_by(artist_id)
gone = Work(1).delete()
"""


@pytest.mark.parametrize(
    ("text", "code", "at", "correction"),
    [
        ("al.limit(1)", "bad_label", "al", "`all`"),
        ("all{year=1}", "syntax", "{", "`all.filter{field=value}`"),
        ("Work.create(title=memmo.content)", "unquoted_text", "memmo", "`memo`"),
        ("x = {a: onne}", "unquoted_text", "onne", "`one`"),
        ("x = {a: 1, a: 2}", "duplicate_argument", "a: 2", "Keep one"),
        ("all[titel]", "unknown_field", "titel", "`title`"),
        ("all[id].sort(year)", "unknown_field", "year", "Add `year`"),
        ("all[id].sort(artist.name)", "unknown_field", "artist", "`id`"),
        ("all[artist]", "unknown_field", "artist", "`artist_id`"),
        ("all[artist.nme]", "unknown_field", "nme", "`name`"),
        ("all => _.titel", "unknown_field", "titel", "`title`"),
        ("groups => _.cont", "unknown_field", "cont", "`count`"),
        ("gone[id]", "unknown_field", "id", "Read the row"),
        ("all[title.size]", "not_navigable", "title", "End the path"),
        ("one.title", "not_navigable", "title", "`[title]`"),
        ("memo.content", "not_navigable", "content", "`[content]`"),
        ("one.lender", "not_navigable", "lender", "`[lender]`"),
        ("all[lender.id]", "not_navigable", "lender", "`[lender]`"),
        ("x = groups.room", "not_navigable", "room", "before grouping"),
        ("groups[artist_id.name]", "not_navigable", "artist_id", "before grouping"),
        ("groups => _.delete()", "not_navigable", "delete", "before grouping"),
        ("gone.lock()", "not_navigable", "lock", "the entity"),
        ("one.^Artist", "not_navigable", "Artist", "`.artist_id`"),
        (
            "Artist.^Review",
            "ambiguous_name",
            "Review",
            "`Review{by=...}` or `Review{about=...}`",
        ),
        ("Review[artist.name]", "ambiguous_name", "artist", "`by`, `about`"),
        ("x = one.lock", "ambiguous_name", "lock", "`.lock()`"),
        ("all.delete()", "cardinality", "delete", "`rows => _.delete(...)`"),
        ("Work.create(title=all.title)", "cardinality", "all", "`all => ...`"),
        ("Work.create(title='${gone}')", "cardinality", "${", "Read the row"),
        ("Work.create(title=memo)", "type_mismatch", "memo", "`memo.content`"),
        ("Work.create(title=one)", "type_mismatch", "one", "`one.title`"),
        ("Work.create(artist_id=one)", "type_mismatch", "one", "`Artist(...)`"),
        ("Work.create(artist_id=one.lender)", "type_mismatch", "one", "`Artist(...)`"),
        ("Work.create(year=one.tags)", "type_mismatch", "one", "column"),
        ("Work.create(bought=one.year)", "type_mismatch", "one", "column"),
        ("Work.create(copies=[1, 2, 3])", "type_mismatch", "[", "Remove 1"),
        ("all.filter{medium=oils}", "type_mismatch", "oils", '`"oil"`'),
        ("all.filter{bought>'a week ago'}", "type_mismatch", "'", "`last-week`"),
        ("all.filter{title>'a'}", "bad_operator", "title", "`=`, `!=`, `~`"),
        ("all.filter{tags!='a'}", "bad_operator", "tags", "`~`"),
        (
            "Artist.works{medium=oil, medium=ink}",
            "duplicate_argument",
            "medium=ink",
            "Keep one",
        ),
        ("Work(1).delete(id=2)", "bad_identity", "2", "Leave it out"),
        ("all[id, id]", "bad_transform", "id]", "once"),
        ("all.group_by(year, year=count)", "bad_transform", "year=", "once"),
        ("all.aggregate(m=max(tags))", "bad_transform", "m=", "`count`"),
        ("all => Artist(_.artist_id)", "program_shape", "Artist", "`rows.relation`"),
        ("all => {a: Artist(_.artist_id)}", "program_shape", "Artist", "label.filter"),
        ("all => _.get-image()", "program_shape", "_", "`rows.relation`"),
        ("all => Work.create().limit(1)", "program_shape", ".limit", "label"),
        ("all <<T\n{% for %}\nT", "template", "<<", "{% endfor %}"),
        ("all <<T\n{% raw %}{% endraw %}${x}\nT", "template", "<<", "{% raw %}"),
    ],
)
def test_faults(refusal, museum, text, code, at, correction):
    error = refusal(BINDINGS + text, museum)
    assert (error.code, error.line, error.column) == (code, 7, text.index(at) + 1)
    assert correction in error.correction


def test_a_label_cannot_hide_an_alias(refusal):
    assert refusal("Crop = Gardener(ann)").code == "bad_label"


def test_a_name_that_is_field_and_parameter_is_offered_once(refusal):
    assert refusal("Plant{q='salt'}").correction.count("`light`") == 1
