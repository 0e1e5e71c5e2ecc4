"""Rewrites the habits of SQL, Python, JavaScript and jq in this language's spelling.

A rule applies only where its match touches the error. It need not be right, since what it
gives is compiled before it is shown.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .errors import Fix, Range, Risk, Span, replace
from .outline import FILLER, Outline
from .spelling import TRANSFORMS

Groups = Sequence[str]

_TEXT = f"[\"']{FILLER}*[\"']"
_PATH = r"(?<![\w.])[A-Za-z_][\w.]*+"
_INSIDE = r"(?:[^()]|\((?:[^()]|\([^()]*\))*\))*"
_CALL = rf"\(\s*({_INSIDE}?)\s*\)"
_LAMBDA = rf"\(\s*(?:key\s*=\s*)?(?:lambda\s+(?=\w+\s*:)|\(?(?=\w+\)?\s*=>))(\w+)\)?\s*(?:=>|:)\s*(?=[^\s)])({_INSIDE})\)"
_CLAUSE = r"(?=\s+(?i:order by|group by|limit)\s|\s*=>|\s*\||\s*;|\s*$)"
_STEPS = rf"(?:\.(?:{'|'.join(sorted(TRANSFORMS))})(?:\({_INSIDE}\)|\{{[^{{}}]*\}}))*"
_COUNT = ".aggregate(count)"
_SHIFT = r"(\b(?:today|now|_\.[\w.]+)\s*[-+]\s*)"
_METHOD = rf"\.(?!(?:{'|'.join(sorted(TRANSFORMS))})\b)[\w-]+\("
_CODES = (
    "syntax",
    "program_shape",
    "bad_transform",
    "placeholder",
    "bad_label",
    "unquoted_text",
    "unknown_entity",
    "unknown_method",
    "unknown_field",
)
"""The errors that a habit causes. With any other, the text already has a meaning."""
_DAYS = {"day": 1, "week": 7}


class _Rule(NamedTuple):
    """In a `result` that is text, `\\1` is the first group as the author wrote it."""

    pattern: str
    result: str | Callable[[Groups], str]
    risk: Risk = Risk.SAME


def _renamed(variable: str, body: str, prefix: str) -> str:
    """The body of a function of one row, with `prefix` before each of the row's fields."""
    use = rf"(?<![\w.]){variable}(?:\.|\[[\"'](\w+)[\"']\]|\b(?!\s*[=:]))"
    code = Outline(body).code

    def renamed(found: re.Match[str]) -> str:
        if code[found.start()] == FILLER and not body.endswith("{", 0, found.start()):
            return found[0]
        return "_" if found[0] == variable else prefix + (found[1] or "")

    return re.sub(use, renamed, body).strip()


def _for_each(variable: str, body: str) -> str:
    body = _renamed(variable, body, "_.")
    if re.fullmatch(r"_\.[\w.]+", body):
        return f"[{body[2:]}]"
    return f" => {body[1:-1] if body.startswith('({') else body}"


def _sorts(keys: str) -> str:
    """Sorting is stable, so the last key goes first."""
    keys = re.sub(r"(?:by|key)\s*=\s*|[\"']", "", keys)
    keys = re.sub(r"(?i)reverse\s*=\s*true|ascending\s*=\s*false", "desc", keys)
    found = re.findall(
        r"(?i)(-?)\.?([A-Za-z_][\w.]*)(?:[\s,:=]+(?:order=)?(asc|desc)(?:ending)?\b)?|([^\s,])",
        keys,
    )
    if not found or any(other for *_, other in found):
        return f".sort({keys})"
    return "".join(
        f".sort({key}{', desc' * bool(minus or way.lower() == 'desc')})"
        for minus, key, way, _ in reversed(found)
    )


def _select(groups: Groups) -> str:
    columns, source = groups[1], groups[2]
    if re.fullmatch(r"(?i)count\(\s*\*?\s*\)", columns):
        return source + ("" if re.search("(?i)group by", source) else f" | {_COUNT}")
    return source if columns == "*" else f"{source} | [{columns}]"


def _fields(jq: str) -> str:
    return re.sub(r"""("[^"]*")|(?<![\w)\]])\.(?=[A-Za-z_])""", r"\1", jq)


def _days(groups: Groups) -> str:
    days = int(groups[2]) * _DAYS[groups[3]]
    return f"today{'+' if groups[1] else '-'}{days}d"


def _joined(groups: Groups) -> str:
    """Text that is added up with `+`, as one string with insertions."""
    outline = Outline(groups[0])
    terms = [outline[term] for term in outline.split(Range(0, len(groups[0])), "+")]
    if not any(term[0] == '"' for term in terms):
        return groups[0]
    return '"' + "".join(t[1:-1] if t[0] == '"' else f"${{{t}}}" for t in terms) + '"'


def _derived(groups: Groups) -> str:
    """Columns that are renamed, as data for each row."""
    members = []
    for column in map(str.strip, groups[1].split(",")):
        column = re.sub(r"(?i)(.+)\s+as\s+(\w+)", r"\2: \1", column)
        name, _, value = (
            part.strip() for part in column.replace("=", ":").partition(":")
        )
        value = re.sub(r"(?<![\w.])\.?(?:_\.)?(?=[A-Za-z])", "_.", value or name)
        members.append(f"{name.replace('.', '_')}: {value}")
    return f" => {{{', '.join(members)}}}"


_TERM = rf'(?:"{FILLER}*"|{_PATH})'
_VALUE_RULES = [
    _Rule(r"\b(?:True|False|TRUE|FALSE)\b", lambda g: g[0].lower()),
    _Rule(r"\b(?:None|NULL|nil|undefined)\b", "null"),
    _Rule(
        r"\b(?:Date\.|datetime\.|date\.)?(?i:(now|today))\(\)", lambda g: g[1].lower()
    ),
    _Rule(rf"(?<![\w.]){_TERM}(?:\s*\+\s*{_TERM})+", _joined),
    _Rule(rf"(?<![\w.])str{_CALL}", r"\1"),
    _Rule(rf"{_SHIFT}(\d+)\s*(w|d|h|min|s)(?:eek|ay|our|ute|econd)s?\b", r"\1\2\3"),
    _Rule(rf"{_SHIFT}timedelta\((w|d|h|min|s)\w+=(\d+)\)", r"\1\3\2"),
    _Rule(rf"{_SHIFT}(\d+)(?![\w.-])", r"\1\2d", Risk.GUESS),
    _Rule(
        rf"{_SHIFT}(\d{{1,4}})\s*(?:mo?|months?)\b",
        lambda g: f"{g[1]}{int(g[2]) * 30}d",
        Risk.GUESS,
    ),
    _Rule(
        rf"{_SHIFT}(\d{{1,4}})\s*(?:y|years?)\b",
        lambda g: f"{g[1]}{int(g[2]) * 365}d",
        Risk.GUESS,
    ),
    _Rule(r"(?<=\))\.days\b", ""),
    _Rule(r"(\bin\s+\w+)\[([\w.]+)\]", r"\1.\2"),
    _Rule(rf"(\bin\s+)(\d+|{_TEXT})(?=\s*[,)}}])", r"\1[\2]", Risk.GUESS),
    _Rule(
        rf"({_PATH})\s*=\s*(\w+|{_TEXT})\s+or\s+(\w+|{_TEXT})(?=\s*[,)}}])",
        r"\1 in [\2, \3]",
        Risk.GUESS,
    ),
]
"""These apply to any error, since such text may parse and then fail its check."""

_RULES = [
    # Statements.
    _Rule(r"^[ \t]*```\w*[ \t]*(?:\n|\Z)", ""),
    _Rule(r"\A\s*`([^`]+)`\s*\Z", r"\1"),
    _Rule(r"^[ \t]*(?:let|const|var|val|return)[ \t]+(?=\S)", ""),
    _Rule(r"\bawait[ \t]+(?=\w)", ""),
    _Rule(rf"^(?:print|console\.log){_CALL}", r"\1"),
    _Rule(r"^(\w+[ \t]*)(?::=|<-)", r"\1="),
    _Rule(r"^\[([\w, ]+)\][ \t]*\Z", r"\1"),
    _Rule(r";[ \t]*$", ""),
    _Rule(r";[ \t]*(?=\S)", "\n"),
    _Rule(r"(?<=\S)[ \t]*\\?\n\s*(?=\.\w)", ""),
    _Rule(
        r"(?<=\S)[ \t]*\\?\n\s*(?==>|\||(?i:from|where|order by|group by|limit) )", " "
    ),
    _Rule(r"=>[ \t]*\n\s*", "=> "),
    _Rule(r"(?<=[)}\]])[ \t]+(?=\w+[ \t]*=[^=>])", "\n"),
    _Rule(r",[ \t]*\Z", ""),
    _Rule(r"^for (\w+) in (.+?):\s*(.+)\Z", lambda g: g[2] + _for_each(g[1], g[3])),
    _Rule(
        r"^for \((?:const|let|var) (\w+) of (.+)\)\s*\{\s*([^;\n]+);?\s*\}",
        lambda g: g[2] + _for_each(g[1], g[3]),
    ),
    _Rule(
        r"(?:^|(?<==)|(?<== ))\[(?=.*\]$)(.{1,200}?) for (\w+) in (.+?)(?: if (.+))?\]$",
        lambda g: g[3]
        + (g[4] and f".filter{{{_renamed(g[2], g[4], '')}}}")
        + ("" if g[1] == g[2] else _for_each(g[2], g[1])),
    ),
    # Text and constants.
    _Rule(r'[“”]([^“”"\n]*)[“”]|[‘’]([^‘’"\n]*)[‘’]|`([^`"\n]*)`', r'"\1\2\3"'),
    _Rule(rf"\bf({_TEXT})", lambda g: re.sub(r"\$?\{(?=[\w.]+\})", "${", g[1])),
    _Rule(r"(?<==)(\w+(?: \w+)+)(?=[,)}])", r'"\1"', Risk.GUESS),
    # Operators.
    _Rule(r"!==|<>", "!="),
    _Rule(r"(?<![!<>=])===?", "="),
    _Rule(r"\s*(?:&&|\bAND\b)\s*", " and "),
    _Rule(r"\s*(?:\|\||\bOR\b)\s*", " or "),
    _Rule(r"!(?=[\w(])|\bNOT\s+", "not "),
    _Rule(r"(?i)\s+is\s+not\s+(?:null|none)\b", "!=null"),
    _Rule(r"(?i)\s+is\s+(?:null|none)\b", "=null"),
    _Rule(rf"(?i)\bin\s*{_CALL}", r"in [\1]"),
    _Rule(r"\bIN\b", "in"),
    _Rule(
        rf"(?i)({_PATH})\s+between\s+(\S+)\s+and\s+([^\s,)}}]+)", r"(\1>=\2 and \1<=\3)"
    ),
    _Rule(rf"({_PATH})\s*!~", r"not \1~"),
    _Rule(rf"({_TEXT})\s+(not\s+)?in\s+({_PATH})", r"\2\3~\1"),
    _Rule(r"\s+(?i:contains|has)\s+", "~"),
    _Rule(rf"\.(?:lower|toLowerCase)\(\)\.(?:includes|contains){_CALL}", r"~*\1"),
    _Rule(rf"\.(?:includes|contains){_CALL}", r"~\1"),
    _Rule(
        rf"(?i)\s+(i?)like\s+({_TEXT})",
        lambda g: f"~{'*' * bool(g[1])}{g[2].replace('%', '')}",
        Risk.GUESS,
    ),
    _Rule(r"=~|~=", "~", Risk.GUESS),
    _Rule(rf"(?<=[({{,])(\s*(?:\w+|{_TEXT}))\s*:\s*", r"\1="),
    _Rule(rf"(?<=[{{,])(\s*(?:\w+|{_TEXT}))\s*=(?![=>])\s*", r"\1: "),
    _Rule(r"(?<=\w)\(\s*\{([^{}]*)\}\s*\)", r"(\1)"),
    _Rule(rf"(?<=[({{,])(\s*)_\.(?={_PATH}\s*(?:[=<>~!),]|in ))", r"\1", Risk.GUESS),
    _Rule(r"\.(?:lower|toLowerCase)\(\)\s*~\*?", "~*"),
    _Rule(
        rf"\.(?:starts_?with|startsWith|ends_?with|endsWith){_CALL}", r"~\1", Risk.GUESS
    ),
    _Rule(
        rf"(?<=[({{,\s])([\d.]+)\s*([<>])(=?)\s*({_PATH})(?=\s*[,)}}])",
        lambda g: f"{g[4]}{'<>'[g[2] == '<']}{g[3]}{g[1]}",
    ),
    # Values for each row.
    _Rule(r"\bMath\.(?=round\()", ""),
    _Rule(
        rf"(?<![\w.])([\w.]+)\.(replace|round|date)(?:All)?{_CALL}",
        lambda g: f"{g[2]}({g[1]}{g[3] and ', '}{g[3]})",
    ),
    _Rule(r"\s*=>\s*\{([\w.,\s]+)\}", _derived),
    _Rule(r"(?<=[\w)}])\[([^][{}\x01]*(?:[:=]|\s(?i:as)\s)[^][{}\x01]*)\]$", _derived),
    _Rule(r"(?<=[:=\s])[A-Z]\w*\((_\.\w+)\)(?=\.\w+\s*[,})])", r"\1", Risk.GUESS),
    # SQL's clauses, and jq's pipes.
    _Rule(
        r"(?is)(?:^|(?<== ))select\s+(.{1,400}?)\s+from\s+([^;]+?)\s*;?\s*\Z", _select
    ),
    _Rule(rf"(?i)\s+where\s+(.+?){_CLAUSE}", r"{\1}"),
    _Rule(rf"(?i)\s+order by\s+(.+?){_CLAUSE}", lambda g: _sorts(g[1])),
    _Rule(rf"(?i)\s+group by\s+(.+?){_CLAUSE}", r".group_by(\1)"),
    _Rule(r"(?i)\s+limit\s+(\d+)", r".limit(\1)"),
    _Rule(r"\s*\|\s*(?:length|count)\b(?!\()", _COUNT),
    _Rule(
        rf"\s*\|\s*(?:map\(\s*)select{_CALL}\)", lambda g: f".filter{{{_fields(g[1])}}}"
    ),
    _Rule(rf"\s*\|\s*select{_CALL}", lambda g: f".filter{{{_fields(g[1])}}}"),
    _Rule(r"\s*\|\s*(?:map\(\s*\.([\w.]+)\s*\)|\{([\w, ]+)\})", r"[\1\2]"),
    _Rule(r"\s*\|\s*\.\[\]|(?<=[\w)}])\[\*?\]", ""),
    _Rule(r"\s*\|>?\s*(?=[.\[])", ""),
    _Rule(r"\s*(?:\|>?|->)\s*(?=\w)", "."),
    # Methods of lists, query builders and data frames.
    _Rule(
        rf"\.(?:filter|where){_LAMBDA}",
        lambda g: f".filter{{{_renamed(g[1], g[2], '')}}}",
    ),
    _Rule(
        rf"\.find{_LAMBDA}", lambda g: f".filter{{{_renamed(g[1], g[2], '')}}}.limit(1)"
    ),
    _Rule(
        rf"\.(?:map|forEach|for_each|each){_LAMBDA}", lambda g: _for_each(g[1], g[2])
    ),
    _Rule(rf"\.(?:map|forEach|for_each|each)\((\s*(?:_\.|\{{){_INSIDE})\)", r" => \1"),
    _Rule(rf"\.sort(?:_by|By)?{_LAMBDA}", lambda g: _sorts(_renamed(g[1], g[2], ""))),
    _Rule(rf"\.(?:where|filter_by){_CALL}", r"{\1}"),
    _Rule(
        rf"\.(?:list|all|query|find_all|findAll)\(\s*({_INSIDE}[^\s)])\s*\)",
        r"{\1}",
        Risk.GUESS,
    ),
    _Rule(r"\.(?:list|all|to_list|toArray|collect|fetch|get)\(\)", ""),
    _Rule(rf"\.(?:get|find){_CALL}", r"(\1)"),
    _Rule(rf"\.search\(\s*({_TEXT})\s*\)", r"~\1"),
    _Rule(r"\.(?:select|project|pick|pluck|map|fields)\(\[?([^()\[\]]+)\]?\)", r"[\1]"),
    _Rule(r"\.?\{(\s*[\w.]+(?:\s*,\s*[\w.]+)+\s*)\}", r"[\1]", Risk.GUESS),
    _Rule(r"\.(?:count|length|len|size)\b(?:\(\))?(?![(-])", _COUNT),
    _Rule(rf"(?<![\w.])(?:len|count){_CALL}", rf"\1{_COUNT}"),
    _Rule(r"\.first\b(?:\(\))?(?![(-])|(?<=[\w)}\]])\[0\]", ".limit(1)"),
    _Rule(
        r"\.sort\(([\w.]+)\)(?:\.last\(\)|\[-1\])",
        r".sort(\1, desc).limit(1)",
        Risk.GUESS,
    ),
    _Rule(r"\.(?:one|single)\(\)", ".singleton()"),
    _Rule(
        r"\[0?:(\d+)\]|\.(?:(?:head|take|top|first)\(|slice\(0,\s*)(\d+)\)",
        r".limit(\1\2)",
    ),
    _Rule(
        rf"\.(?:sort|sorted|sort_by|sortBy|order_by|orderBy|sort_values){_CALL}",
        lambda g: _sorts(g[1]),
    ),
    _Rule(rf"\.(?:groupBy|groupby|group){_CALL}", r".group_by(\1)"),
    _Rule(rf"\.(?:unique|uniq|unique_by|drop_duplicates){_CALL}", r".distinct(\1)"),
    _Rule(rf"\.(?:agg|summarize){_CALL}", r".aggregate(\1)"),
    _Rule(r"\.(distinct|dedupe|singleton)\b(?!\()", r".\1()"),
    _Rule(rf"\.(sum|avg|min|max){_CALL}", r".aggregate(\1=\1(\2))"),
    _Rule(r"(?i)\bcount\(\s*\*?\s*\)", "count"),
    _Rule(r"\bcount\([\w.]+\)", "count", Risk.GUESS),
    _Rule(r"\b(?:mean|average)(?=\()", "avg"),
    _Rule(r"(?<=[(,])(\s*)(sum|avg|min|max)\((\w+)\)", r"\1\2_\3=\2(\3)"),
    # This language's own forms, in the wrong place.
    _Rule(r"(?:(?<![\w.])(?!e\d+\b)([a-z_]\w*)|(?<=[)\]}]))\{", r"\1.filter{"),
    _Rule(r"(\.(?!filter\b)[\w-]+)\{([^{}]*)\}", r"\1(\2)"),
    _Rule(r"\s*=>\s*_(?=\.[\w^])", "", Risk.GUESS),
    _Rule(r"\s*=>\s*(\w+)\{\w+=_(?:\.\w+)?\}", r".^\1", Risk.GUESS),
]
_RELATIVE_DAYS = r"""["'](in )?(\d{1,4}) (day|week)s?(?(1)| ago)["']"""
_NESTED_READ = rf"(?<=[=(:\s])[A-Z]\w*(?:\({_INSIDE}\)|\{{[^{{}}]*\}}){_STEPS}"


def habit_fixes(outline: Outline, code: str, span: Span) -> Iterator[Fix]:
    def touching(pattern: str, text: str = outline.code) -> Iterator[re.Match[str]]:
        # Starting inside a run of spaces would find nothing new, in quadratic time.
        flags, body = ("(?i)", pattern[4:]) if pattern[:4] == "(?i)" else ("", pattern)
        guard = r"(?!(?<=\s)\s)" if body.startswith(r"\s") else ""
        found = re.finditer(flags + guard + body, text, re.M)
        return (m for m in found if m.start() <= span.end and span.start <= m.end())

    for match in touching(_RELATIVE_DAYS, outline.text):
        text = _days([match[0], *match.groups("")])
        yield replace(Range(*match.span()), text, Risk.GUESS)
    # On rows of no entity, any unknown step is `not_navigable`, and so is a real column.
    step = code == "not_navigable" and re.match(
        r"\w+\(|(\w+\.)?length", outline.code[span.start :]
    )
    habit = code in _CODES or step
    # With a bracket left open, a comment's mark may be part of a value.
    for match in touching(r"(?<!\S)(?:#|//|--(?= ))") if not outline.unclosed else ():
        yield replace(Range(*match.span()), ";;")
    for pattern, result, risk in [*_VALUE_RULES, *(_RULES if habit else ())]:
        for match in touching(pattern):
            groups = [outline.text[start:end] for start, end in match.regs]
            text = result(groups) if callable(result) else _expand(result, groups)
            if outline.around(match.start()) and text.endswith(_COUNT):
                text = text.removesuffix(_COUNT) + ".aggregate(n=count).n"
            before = outline.code[outline.statement(span.start).start : match.start()]
            # A test or limit after a call would not hold the call back.
            late = re.match(r"\{|\.filter|\.limit", text) and re.search(_METHOD, before)
            yield replace(Range(*match.span()), text, Risk.GUESS if late else risk)
    for match in touching(_NESTED_READ) if code == "syntax" else ():
        read = Range(*match.span())
        if outline.around(read.start) and not re.search(r"\b_\b", outline[read]):
            yield outline.hoist(read, "found")
    for match in touching(r"(?:(?<=\bin )|(?<=: ))[A-Z]\w*(?=[.{])"):
        entity, tests = Range(*match.span()), outline.bracket_at(match.end())
        if tests is None:
            yield outline.hoist(entity, "found")
        elif re.search(r"\b_\.", outline[tests]):
            # Read once, and filtered for each row.
            line, label = outline.hoist(entity, "found").edits
            yield Fix((line, label._replace(text=f"{label.text}.filter")), Risk.GUESS)


def _expand(template: str, groups: Groups) -> str:
    return re.sub(r"\\(\d)", lambda number: groups[int(number[1])], template)
