import pytest

from plasmkit.errors import ProgramError
from plasmkit.lang import limits
from plasmkit.lang.errors import Span
from plasmkit.lang.syntax import nodes as n
from plasmkit.lang.syntax.parser import parse


def show(node):
    """A tree on one line, without spans and empty parts."""
    if isinstance(node, n.Name):
        return repr(node.text) if node.quoted else node.text
    if not isinstance(node, tuple):
        return repr(node) if isinstance(node, str) else str(node)
    kept = [p for p in node if not isinstance(p, Span) and p is not None and p != ()]
    inside = " ".join(map(show, kept))
    return f"[{inside}]" if type(node) is tuple else f"{type(node).__name__}({inside})"


def value(text):
    [root] = parse(f"row = A\nA.m(x={text})").roots
    return root.steps[0].pairs[0].value


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("-1.5e3", "Number('-1.5e3')"),
        ("007", "Number('007')"),
        ("null", "Keyword('null')"),
        ("0-14", "Word('0-14')"),
        ("2026-03-01T09:30:00+01:00", "Word('2026-03-01T09:30:00+01:00')"),
        ("a@b.example/c", "Word('a@b.example/c')"),
        ("row-1", "Word('row-1')"),
        ("rows.a", "Word('rows.a')"),
        ("row", "Reference(row)"),
        ('row.a."b c"', "Reference(row [a 'b c'])"),
        ("$größe", "Hole('größe')"),
        ("$名前", "Hole('名前')"),
        ("$ชื่อ", "Hole('ชื่อ')"),
        ("B(1)", "EntityKey(B Identity(Number('1')))"),
        ("B('a b'=1,)", "EntityKey(B Identity([Pair('a b' Number('1'))]))"),
        ("v1{a=true, ..}", "Constructor(v1 [Pair(a Keyword('true'))])"),
        ('{"$$${a}"=[]}', "Object([Pair('$$${a}' List())])"),
        ("[1,\n ;; two\n 2,]", "List([Number('1') Number('2')])"),
        ('"a${row.b}$$"', "Interpolation(['a' Reference(row [b]) '$'])"),
        ("\"${row.'a b'}\"", "Interpolation([Reference(row ['a b'])])"),
        ("<<T\n${row}!\nT", "Interpolation([Reference(row) '!\\n'])"),
    ],
)
def test_values(text, tree):
    assert show(value(text)) == tree


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        (r'"\" \\ \/ \b\f\n\r\t \' \u00e9 \ud83c\udf31"', "\" \\ / \b\f\n\r\t ' é 🌱"),
        ("'a ;; \"b\" $ $5'", 'a ;; "b" $ $5'),
        (r'"$${row} \u0024{row}"', "${row} ${row}"),
        ("<<T\nT", ""),
        ("<<T  \r\n a\\n ;; (\r\n\r\nT2\r\nT and\r\n  T ", " a\\n ;; (\n\nT2\nT and\n"),
        ("<<T\nT, and\nT, y=1", "T, and\n"),
        ("<<T\na\nT, 'y z'=1", "a\n"),
        ("<<T\na\nT, ..", "a\n"),
    ],
)
def test_text(text, meaning):
    assert value(text).text == meaning


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        (".get-me", "Dotted(get-me)"),
        (".filter", "Dotted(filter)"),
        (".limit{}", "Dotted(limit Where())"),
        (".^B{a.b<=1}", "Reverse(B Where([Predicate([a b] '<=' Number('1'))]))"),
        ('."sort"(..)', "MethodCall('sort')"),
        (".m($a)", "MethodCall(m Hole('a'))"),
        (".m(v1{})", "MethodCall(m Constructor(v1))"),
        (".m(v1=1)", "MethodCall(m [Pair(v1 Number('1'))])"),
        ("[a, b[c, d[e]], f.g]", "Projection([[a] [b c] [b d e] [f g]])"),
        (".limit(0)", "Limit(0)"),
        (".limit($n,)", "Limit(Hole('n'))"),
        (".page_size(5)", "PageSize(5)"),
        (".singleton()", "Singleton()"),
        (".sort(a)", "Sort([a] False)"),
        (".sort(a.b DESC)", "Sort([a b] True)"),
        (".sort(desc, ascending)", "Sort([desc] False)"),
        (".filter{a!=null}", "Filter([Predicate([a] '!=' Keyword('null'))])"),
        (".filter(a~'x')", "Filter([Predicate([a] '~' Text('x'))])"),
        (".aggregate(count)", "Aggregate([Spec(count 'count')])"),
        (".aggregate(t=sum(a))", "Aggregate([Spec(t 'sum' [a])])"),
        (".group_by(count, b, n=count)", "GroupBy([[count] [b]] [Spec(n 'count')])"),
        (
            ".group_by(a, 'count', count)",
            "GroupBy([[a] ['count']] [Spec(count 'count')])",
        ),
        (".distinct()", "Dedupe()"),
        (".dedupe(a, b)", "Dedupe([[a] [b]])"),
    ],
)
def test_steps(text, tree):
    [step] = parse(f"A{text}").roots[0].steps
    assert show(step) == tree


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("A~red.limit(1)", "Chain(A Search(Word('red')) [Limit(1)])"),
        ("A~1.5.limit(1)", "Chain(A Search(Number('1.5')) [Limit(1)])"),
        ("A~v2{}", "Chain(A Search(Word('v2')))"),
        ("A~a.x.limit(1)", "Chain(A Search(Reference(a [x])) [Limit(1)])"),
        ("A~a.filter{}", "Chain(A Search(Reference(a)) [Filter()])"),
        ("page(l_A-b_pg2, limit=10)", "Page('l_A-b_pg2' 10)"),
        ("-1", "Data(Number('-1'))"),
        (
            "{k:a.x, 'k 2': [$h]}",
            "Data(Object([Pair(k Reference(a [x])) Pair('k 2' List([Hole('h')]))]))",
        ),
        ("a => _.x", "ForEach(Chain(a) Chain(_ [Dotted(x)]))"),
        ("a => '${_.x}'", "ForEach(Chain(a) Data(Interpolation([Reference(_ [x])])))"),
        ("a <<T\n${raw} $$\nT", "Template([Chain(a)] Text('${raw} $$\\n'))"),
        ("a, b <<T\nT", "Template([Chain(a) Chain(b)] Text(''))"),
    ],
)
def test_nodes(text, tree):
    assert show(parse(f"a = A\nb = B\nc = {text}").bindings[2].node) == tree


def test_layout_changes_nothing():
    plain = parse("a = A{x=1}\na[y], B")
    loose = parse(
        "\ufeff;; hi\r\n\r\n\ta = A {\r\n x = 1 , ;; why\r\n}\r\na [ y ] , B \r\n"
    )
    assert show((loose.bindings, loose.roots)) == show((plain.bindings, plain.roots))


def test_spans_cover_what_was_written():
    text = "a = <<T\nx\nT\nB,  A(1).m(k=[1,\n 'é'])[z]"
    chain = parse(text).roots[1]
    items = chain.steps[0].pairs[0].value
    spans = [node.span for node in (chain, chain.steps[0], items, items.items[1])]
    assert [(text[s.start : s.end], s.line, s.column) for s in spans] == [
        ("A(1).m(k=[1,\n 'é'])[z]", 4, 5),
        (".m(k=[1,\n 'é'])", 4, 9),
        ("[1,\n 'é']", 4, 14),
        ("'é'", 5, 2),
    ]


@pytest.mark.parametrize(
    ("text", "code", "line", "column"),
    [
        ("A where x > 1", "syntax", 1, 3),
        ("a = A b = B", "syntax", 1, 7),
        ("A:x", "syntax", 1, 2),
        ("Get(A, x)", "syntax", 1, 8),
        ("A{x=1\n\n", "syntax", 1, 2),
        ("A{x=1)", "syntax", 1, 6),
        ("A)", "syntax", 1, 2),
        ("A{x===1}", "syntax", 1, 6),
        ("A.m(1)", "syntax", 1, 5),
        ("A.m(.., x=1)", "syntax", 1, 9),
        ("A.m($a, x=1)", "syntax", 1, 9),
        ("A~'open\n'", "syntax", 1, 3),
        ("a = <<T\r\n\r\nT\r\nA~'C:\\data'", "syntax", 4, 6),
        ("A~'\\ud83c'", "syntax", 1, 4),
        ("A~'\ud83c'", "syntax", 1, 4),
        ("A~'${a:-b}'", "syntax", 1, 4),
        ("A.m(x=<<T\nTT)", "syntax", 1, 7),
        ("A.m(x=<<T text\nT)", "syntax", 1, 7),
        ("a = A\nb = a, a", "syntax", 2, 9),
        ("page(pg1, limit=0)", "syntax", 1, 17),
        (";; nothing\n", "program_shape", 1, 1),
        ("A\nB", "program_shape", 2, 1),
        ("A\nb = B", "program_shape", 2, 1),
        ("a = A\nreturn a", "program_shape", 2, 1),
        ("A, 'done'", "program_shape", 1, 4),
        ("A => B => C", "program_shape", 1, 8),
        ("r2 = A", "bad_label", 1, 1),
        ("return = A", "bad_label", 1, 1),
        ("a = A\na = B", "bad_label", 2, 1),
        ("A(_.id)", "bad_label", 1, 3),
        ("a = A => _\n_", "bad_label", 2, 1),
        ("a = A~'${a}'", "bad_label", 1, 10),
        ("a = <<T\n\n ${b.c}\nT", "bad_label", 3, 4),
        ("A($)", "placeholder", 1, 3),
        ("A($1)", "placeholder", 1, 3),
        ("A{x=}", "placeholder", 1, 3),
        ("A{x, y=1}", "placeholder", 1, 3),
        ("a = {k: word}", "unquoted_text", 1, 9),
        ("A[]", "bad_transform", 1, 2),
        ("A.limit(-1)", "bad_transform", 1, 9),
        ("A.limit(1.5)", "bad_transform", 1, 9),
        ("A.page_size(0)", "bad_transform", 1, 13),
        ("A.sort()", "bad_transform", 1, 8),
        ("A.sort(a, up)", "bad_transform", 1, 11),
        ("A.singleton(1)", "bad_transform", 1, 13),
        ("A.aggregate(sum(a))", "bad_transform", 1, 13),
        ("A.aggregate(m=median(a))", "bad_transform", 1, 15),
        ("A.group_by(n=count)", "bad_transform", 1, 12),
        ("A.group_by(a, count, b)", "bad_transform", 1, 22),
    ],
    ids=ascii,
)
def test_faults(text, code, line, column):
    with pytest.raises(ProgramError) as caught:
        parse(text)
    error = caught.value
    assert (error.code, error.line, error.column) == (code, line, column)


@pytest.mark.parametrize(
    ("limit", "program"),
    [
        (limits.MAX_PROGRAM_LENGTH, lambda size: "A".ljust(size)),
        (limits.MAX_TOKENS, lambda size: "A".ljust(size, "\n")),
        (limits.MAX_NESTING, lambda size: "a = " + "[" * size + "]" * size),
        (limits.MAX_NESTING, lambda size: "A(" * size + "1" + ")" * size),
        (limits.MAX_NUMBER_LENGTH, lambda size: f"A.limit({'9' * size})"),
    ],
)
def test_limits_are_exact_and_stated(limit, program):
    parse(program(limit))
    with pytest.raises(ProgramError, match=f"{limit:,}"):
        parse(program(limit + 1))


@pytest.mark.parametrize("method", ["add-note", "set-date"])
def test_a_hyphen_after_a_key_is_part_of_a_methods_name(method):
    program = parse(f"Book => Book(_.isbn).{method}(n=_.notes.limit(1).n-1)")
    assert f"Name(text='{method}'" in repr(program) and "'-'" in repr(program)
