"""Proposes edits for an error from its code, the text around it and the catalog."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator

from . import call_fixes as calls
from .errors import CompileError, Edit, Fix, Range, Risk, insert, replace, suggestion
from .habits import habit_fixes
from .outline import CLOSING, Outline, Site
from .scope import Scope
from .spelling import is_ident


def fixes_for(error: CompileError, text: str, scope: Scope) -> list[Fix]:
    """Every candidate, the likeliest of each risk first."""
    site = Site(error, Outline(text), scope)
    proposers = (*_BY_CODE.get(error.code, ()), _leave_out)
    return [
        *error.fixes,
        *_advised(site, Risk.SAME),
        *habit_fixes(site.outline, error.code, error.span),
        *_advised(site, Risk.GUESS, Risk.NARROW, Risk.HOLE, Risk.DROP),
        *(fix for propose in proposers for fix in propose(site)),
    ]


def _advised(site: Site, *risks: Risk) -> Iterator[Fix]:
    """The texts that the checker offers. An entity is named as the author names them."""
    for text, risk in site.advice.texts:
        entity = site.scope.entity_symbols.get(text)
        if entity and site.surface(entity[1]) and not re.search(r"\be\d+\b", site.code):
            text = entity[1]
        if risk in risks and site.error.code != "template":
            yield replace(site.at, text, risk)


def _close(site: Site) -> Iterator[Fix]:
    """Closes what was left open, or keeps a backslash as text."""
    text, outline = site.text, site.outline
    end = (site.code + "\n").index("\n", site.at.start)
    if site.written in ('"', "'"):
        rest = text[site.at.start : end].rstrip(")]} ")
        yield insert(site.at.start + len(rest), site.written, Risk.GUESS)
    elif re.fullmatch(r"\\.", site.written):
        yield insert(site.at.start, "\\")
    elif site.written == "${":
        yield insert(site.at.start, "$", Risk.GUESS)
    elif tag := re.match(r"<<-?['\"]?(\w+)['\"]?[ \t]*(?=\n)", text[site.at.start :]):
        opening = Range(site.at.start, site.at.start + tag.end())
        yield replace(opening, f"<<{tag[1]}")
        last = re.compile(rf"^{tag[1]}\w*(?=[)\]}}]*\s*\Z)", re.M | re.I).search(text)
        if last:
            yield replace(Range(*last.span()), tag[1])
        yield insert(len(text.rstrip()), f"\n{tag[1]}", Risk.GUESS)
    for start in outline.unclosed[-1:]:
        closing = CLOSING[text[start]]
        line = site.code[: (site.code + "\n").index("\n", start)].rstrip()
        if site.written in CLOSING.values():
            yield insert(site.at.start, closing)
            yield replace(site.at, closing)
        if step := re.compile(r"\.\w+[({]|\[|\s*=>").search(line, start + 1):
            yield insert(step.start(), closing, Risk.GUESS)
        yield insert(len(line), closing)
        yield insert(len(site.code.rstrip()), closing, Risk.GUESS)
    if site.written in CLOSING.values() and not outline.around(site.at.start):
        yield replace(site.at, "", Risk.GUESS)


def _label_lines(site: Site) -> Iterator[Fix]:
    """Labels every line of roots, and returns them all at the end."""
    outline, fresh = site.outline, site.outline.fresh("result")
    loose = [s for s in outline.statements if not outline.label(s)]
    if site.at.start != site.statement.start or not loose or loose[0] >= site.statement:
        return
    edits, roots = [], []
    for statement in loose:
        lines = []
        for root in map(outline.__getitem__, outline.split(statement, ",")):
            bound = root in outline.labels(statement.start)
            roots.append(root if bound else next(fresh))
            lines += [] if bound else [f"{roots[-1]} = {root}"]
        edits.append(Edit(*statement, "\n".join(lines)))
    roots += filter(None, [outline.label(outline.statements[-1])])
    end = len(site.text)
    yield Fix((*edits, Edit(end, end, "\n" + ", ".join(dict.fromkeys(roots)))))


def _split_line(site: Site) -> Iterator[Fix]:
    """Binds what cannot stand where it is: a literal root, or all before a late step."""
    outline = site.outline
    whole = outline.expression(site.statement)
    roots = outline.split(whole, ",")
    if site.at in roots and not outline.label(site.statement):
        yield outline.hoist(site.at, "value")
    elif len(roots) == 1 and site.written.startswith((".", "=>")):
        end = len(site.code[: site.at.start].rstrip())
        head = site.code[whole.start : end]
        if sum(map(head.count, "([{")) != sum(map(head.count, ")]}")):
            return  # The step is inside a bracket.
        # Such a step may have been meant to choose the rows of the write before it.
        narrows = re.search(
            r"\.(filter|limit|dedupe|distinct|singleton)\b", site.code[end : whole.end]
        )
        risk = Risk.GUESS if narrows else Risk.SAME
        yield outline.hoist(Range(whole.start, end), "step", risk=risk)


def _rename_label(site: Site) -> Iterator[Fix]:
    """Renames a label that cannot be bound, there and in the lines after."""
    if site.at.start != site.statement.start or not site.outline.label(site.statement):
        return
    old, new = site.written, next(site.outline.fresh(f"{site.written.lower()}_rows"))
    edits = [Edit(*site.at, new)]
    for use in re.compile(rf"(?<![\w.$-]){old}\b(?!\(|\s*:)").finditer(
        site.text, site.statement.end
    ):
        statement = site.outline.statement(use.start())
        is_name = re.match(r"\s*=(?!>)", site.text[use.end() :])
        inserted = re.search(r"(\$\{|\{\{|\{%)[^}]*\Z", site.text[: use.start()])
        in_code = site.code.startswith(old, use.start())
        if inserted or (in_code and (not is_name or use.start() == statement.start)):
            edits.append(Edit(*use.span(), new))
    yield Fix(tuple(edits))


def _row_field(site: Site) -> Iterator[Fix]:
    """On the right of `=>`, a field's name may lack its `_.`."""
    name = site.written.partition(".")[0]
    surfaces = map(site.scope.surface, site.scope.entities())
    if site.before("(?s:=>.*)") and any(name in s.entity["fields"] for s in surfaces):
        yield insert(site.at.start, "_.", Risk.GUESS)


def _quote(site: Site) -> Iterator[Fix]:
    """A word is a mistyped label or else text. One with a dot is seldom text."""
    root = site.written.partition(".")[0]
    near = suggestion(root, site.outline.labels(site.at.start))
    for label, risk in near.texts if near else ():
        yield replace(Range(site.at.start, site.at.start + len(root)), label, risk)
    is_field = any(_row_field(site))
    unsure = (
        is_field or (near and near.texts) or (root != site.written and is_ident(root))
    )
    if site.written.strip("."):
        yield replace(
            site.at, json.dumps(site.written), Risk.GUESS if unsure else Risk.SAME
        )


def _hole(site: Site) -> Iterator[Fix]:
    """Leaves the value at the error to the author."""
    item, pair = site.item, site.pair(site.item)
    if pair and (site.at.start >= pair[2].start or pair[2].start == pair[2].end):
        yield replace(pair[2], site.outline.hole(pair[0]), Risk.HOLE)
    elif site.error.code in ("syntax", "not_navigable"):
        return
    elif item and not pair and site.error.code == "placeholder" and site.written != "$":
        yield insert(item.end, "=true", Risk.GUESS)
        yield insert(item.end, f"={site.outline.hole(site.outline[item])}", Risk.HOLE)
    elif (
        item and not pair and site.code[site.outline.around(item.start)[0].start] != "{"
    ):
        yield replace(item, site.outline.hole("value"), Risk.HOLE)
    elif site.error.code in ("type_mismatch", "ambiguous_name"):
        for _, bracket in site.calls():  # No one variant of the input fits.
            yield replace(bracket, f"({site.outline.hole('input')})", Risk.HOLE)


def _other_argument(site: Site) -> Iterator[Fix]:
    """The value was meant for another name, so the author gives it again."""
    if site.item and len(site.advice.choices) == 1:
        [name] = site.advice.choices
        yield replace(site.item, f"{name}={site.outline.hole(name)}", Risk.HOLE)


def _operator(site: Site) -> Iterator[Fix]:
    pair = site.pair(site.item)
    if not (site.item and pair):
        return
    _, operator, value = pair
    name = (
        site.text[site.item.start : value.start]
        .rstrip()
        .removesuffix(operator)
        .rstrip()
    )
    given, no = site.outline[value], "not " * (operator == "!=")
    if re.fullmatch(r"\[\s*\]", given):
        return  # No operator can stand in for a test of emptiness.
    if operator in ("=", "!="):
        if given.startswith("[") or site.error.code == "cardinality":
            yield replace(site.item, f"{name} {no}in {given}", Risk.GUESS)
        elif site.error.code == "bad_operator":
            yield replace(site.item, f"{no}{name}~{given}", Risk.GUESS)
    elif site.error.code == "bad_operator" and operator[0] == "~":
        yield replace(site.item, f"{name}={given}", Risk.GUESS)


def _duplicate(site: Site) -> Iterator[Fix]:
    outline, item = site.outline, site.item
    if item is None:
        return
    pair, removal = site.pair(item), outline.without(item)
    for other in outline.items(outline.around(item.start)[0]):
        first = site.pair(other)
        if other >= item:
            return
        if outline[other] == outline[item]:
            yield Fix((removal,))
        elif (
            pair
            and first
            and first[0] == pair[0]
            and site.error.code == "bad_transform"
        ):
            yield replace(site.at, next(outline.fresh(pair[0])))
        elif pair and first and first[0] == pair[0]:
            both = f"{site.written} in [{outline[first[2]]}, {outline[pair[2]]}]"
            yield Fix((Edit(*other, both), removal), Risk.GUESS)
            yield Fix((Edit(*first[2], outline.hole(pair[0])), removal), Risk.HOLE)


def _one_row(site: Site) -> Iterator[Fix]:
    """A method goes to each row. A value insists on one row, and never picks one."""
    if site.before(r"\.") and not site.item:
        yield insert(site.at.start - 1, " => _")
    elif label := re.match(r"(?:\$\{\s*)?(\w+)", site.written):
        root = Range(*(site.at.start + offset for offset in label.span(1)))
        if label[1] in site.outline.labels(root.start):
            yield site.outline.hoist(root, "one", ".singleton()", Risk.NARROW)


def _select(site: Site) -> Iterator[Fix]:
    """`.field` on rows is `[field]`. As a value, it needs its row to have a label."""
    path = re.compile(r"[\w.]+(?![\w.({-])").match(site.code, site.at.start)
    if path and site.before(r"\.") and not site.item:
        risk = Risk.GUESS if site.error.code == "ambiguous_name" else Risk.SAME
        if site.outline.label(site.statement):
            rows = Range(
                site.outline.expression(site.statement).start, site.at.start - 1
            )
            if not is_ident(site.outline[rows]) and "=>" not in site.outline[rows]:
                yield site.outline.hoist(rows, "row", risk=risk)
        yield replace(Range(path.start() - 1, path.end()), f"[{path[0]}]", risk)


def _keep_column(site: Site) -> Iterator[Fix]:
    """Moves a projection that dropped the column to the end, or adds the column to it."""
    name = site.advice.dropped
    for bracket in reversed(site.outline.brackets if name else ()):
        after = site.code[bracket.end : site.statement.end]
        if bracket.end > site.at.start or site.code[bracket.start] != "[":
            continue
        if bracket.start > site.statement.start and re.fullmatch(
            r"(\.(sort|filter|limit)[({][^(){}]*[)}])+", after
        ):
            end = site.statement.end
            yield Fix((Edit(*bracket, ""), Edit(end, end, site.outline[bracket])))
        if re.search(r"[\w)}]\Z", site.code[: bracket.start]):
            yield insert(bracket.end - 1, f", {site.spell(name)}")


def _template(site: Site) -> Iterator[Fix]:
    outline, body, word = site.outline, site.written, site.advice.subject
    yield replace(site.at, re.sub(r"\$\{\s*([^{}%#]+?)\s*\}", r"{{ \1 }}", body))
    yield replace(
        site.at, re.sub(r"([\w.]+)\.length\b(?=[^{]*[}%]\})", r"\1|length", body)
    )
    blocks: list[str] = []
    for end, block in re.findall(r"\{%[-+]?\s*(end)?(for|if)\b", body):
        blocks = blocks[:-1] if end else [*blocks, block]
    ends = "".join(f"{{% end{block} %}}" for block in reversed(blocks))
    yield insert(site.at.start + body.rfind("\n"), ends, Risk.GUESS)
    whole = outline.expression(site.statement)
    sources = Range(whole.start, len(site.code[: site.at.start].rstrip()))
    labels, names = outline.labels(whole.start), outline.split(sources, ",")
    if word in labels and outline[names[0]] not in labels:
        yield outline.hoist(names[0], "source")
    elif word in labels and not outline.label(site.statement):
        yield insert(whole.start, f"{next(outline.fresh('text'))} = ")
    elif word in labels:
        yield insert(sources.end, f", {word}")
    use = re.compile(rf"\b{re.escape(word)}\b(?=[^{{]*[}}%]\}})")
    for text, risk in site.advice.texts:
        yield Fix(
            tuple(Edit(*m.span(), text) for m in use.finditer(site.text, *site.at)),
            risk,
        )


def _leave_out(site: Site) -> Iterator[Fix]:
    """The last resort: the program without the item or step at the error."""
    outline, at = site.outline, site.at.start
    for bracket in outline.around(at):
        items = outline.items(bracket)
        for item in items if items[1:] else ():
            if item.start <= at < item.end:
                yield Fix((outline.without(item),), Risk.DROP)
    steps = re.compile(r"\.\^?[\w-]+|[{\[]").finditer(site.code, *site.statement)
    for step in reversed(
        [s for s in steps if s.start() <= at and not outline.around(s.start())]
    ):
        opened = outline.bracket_at(step.start()) or outline.bracket_at(step.end())
        end = opened.end if opened else step.end()
        if at < end:
            start = re.sub(r"\s*=>\s*_\Z", "", site.code[: step.start()])
            yield replace(Range(len(start), end), "", Risk.DROP)


_BY_CODE: dict[str, tuple[Callable[[Site], Iterator[Fix]], ...]] = {
    "syntax": (_close, calls.name_key, calls.name_arguments, _hole),
    "program_shape": (_label_lines, _split_line, calls.read_for_all),
    "bad_label": (_rename_label, _hole),
    "placeholder": (_hole,),
    "unquoted_text": (_row_field, _quote, _hole),
    "unknown_field": (_keep_column,),
    "unknown_argument": (_other_argument, calls.name_arguments),
    "ambiguous_name": (_select, calls.name_back_link, _hole),
    "ambiguous_capability": (calls.choose_read,),
    "no_capability": (calls.choose_read,),
    "bad_identity": (calls.name_key, calls.give_receiver, _hole),
    "missing_argument": (calls.add_arguments,),
    "duplicate_argument": (_duplicate,),
    "type_mismatch": (_row_field, _operator, _hole),
    "bad_operator": (_operator,),
    "not_navigable": (_select, _hole),
    "cardinality": (_operator, _one_row),
    "bad_transform": (_duplicate,),
    "template": (_template, _keep_column),
}
