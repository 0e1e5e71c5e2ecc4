"""Parses tests, and the `or`, `and`, `not` and parentheses that combine them.

These words are keywords only where no field could stand, so fields may have their names.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Literal, cast

from ..errors import Span, fault, shown
from ..spelling import KEYWORDS
from . import nodes as n
from .lexer import Token
from .values import ValueRules

_OPERATORS = ("=", "!=", "<", "<=", ">", ">=", "~")
_TWO_MARKS = {"~*": "~*", "==": "=", "<>": "!="}
_DOUBLED = {"or": "|", "and": "&"}


def _is_word(token: Token, word: str) -> bool:
    return token.kind == "name" and token.text in (word, word.upper())


def _parts(word: str, tests: Iterable[n.Condition]) -> tuple[n.Condition, ...]:
    """The tests, with any that `word` joins replaced by its parts."""
    parts: list[n.Condition] = []
    for test in tests:
        if isinstance(test, n.Logic) and test.word == word:
            parts += test.tests
        else:
            parts.append(test)
    return tuple(parts)


def all_of(tests: Iterable[n.Condition]) -> tuple[n.Condition, ...]:
    """An outermost `and` is the same as a comma, so its parts can go into a request."""
    return _parts("and", tests)


class ConditionRules(ValueRules):
    def where(self) -> n.Where | None:
        """[ "{" [ condition { "," condition } ] "}" ]"""
        if not self.tokens.at("{"):
            return None
        start = self.tokens.current.span
        tests = all_of(self.bracketed("{", self.condition))
        return n.Where(tests, self.tokens.since(start))

    def condition(self) -> n.Condition:
        """condition = both { "or" both };  both = negation { "and" negation }"""
        start, test = self.tokens.current.span, self._negation()
        if self.tokens.at(",", "}"):
            return test
        test = self._joined("and", start, test, self._negation)
        return self._joined("or", start, test, self._both)

    def _both(self) -> n.Condition:
        start = self.tokens.current.span
        return self._joined("and", start, self._negation(), self._negation)

    def _joined(
        self,
        word: Literal["or", "and"],
        start: Span,
        first: n.Condition,
        part: Callable[[], n.Condition],
    ) -> n.Condition:
        tests = [first]
        while True:
            if self.tokens.accept(_DOUBLED[word]):
                self.tokens.accept(_DOUBLED[word])
            elif not self._accept(word):
                break
            tests.append(part())
        if len(tests) == 1:
            return tests[0]
        return n.Logic(word, _parts(word, tests), self.tokens.since(start))

    def _accept(self, word: str) -> bool:
        return _is_word(self.tokens.current, word) and bool(self.tokens.take())

    def _negation(self) -> n.Condition:
        """negation = { "not" } ( "(" condition { "," condition } ")" | test )"""
        start, negated = self.tokens.current.span, False
        while self._at_not():
            self.tokens.take()
            negated = not negated
        if self.tokens.accept("("):
            if self.tokens.at(")"):
                raise self.tokens.expected("a test")
            tests = all_of(self.items(")", self.condition))
            span = self.tokens.since(start)
            test = n.Logic("and", tests, span) if tests[1:] else tests[0]
        else:
            test = self._test()
        return n.Logic("not", (test,), self.tokens.since(start)) if negated else test

    def _at_not(self) -> bool:
        tokens = self.tokens
        if not _is_word(tokens.current, "not"):
            return tokens.at("!")
        following = tokens.peek()
        if _is_word(following, "in"):  # Either word may be the field.
            third = tokens.after(following)
            goes_on = _is_word(third, "in") or _is_word(third, "not")
            return goes_on or third.kind in (*_OPERATORS, ".")
        return following.kind in ("name", "string", "(")

    def _test(self) -> n.Condition:
        """test = path ( operator value | [ "not" ] "in" among )"""
        path = self.path()
        start = path[0].span
        operator = None
        if self.tokens.current.kind in _OPERATORS:
            operator = self.tokens.take().text
            if operator + self.tokens.current.kind in _TWO_MARKS:
                operator = _TWO_MARKS[operator + self.tokens.take().kind]
        elif self._accept("in"):
            return self._membership(path)
        elif self._accept("not"):
            if not self._accept("in"):
                raise self.tokens.expected("`in`", "Put `not` before the whole test.")
            return n.Logic("not", (self._membership(path),), self.tokens.since(start))
        if self.tokens.at(",", "}", ")"):
            raise fault(
                "placeholder",
                start,
                f"The test of {shown(path[-1].text)} has no value.",
                "Give it one, or leave it out.",
            )
        if operator is None:
            raise self.tokens.expected(f"one of `{' '.join(_OPERATORS)} ~* in`")
        value = self.value()
        return n.Predicate(
            path, cast("n.Operator", operator), value, start.to(value.span)
        )

    def _membership(self, path: n.Path) -> n.Membership:
        """among = value | "(" value { "," value } ")" | path"""
        token = self.tokens.current
        among: n.Expr | n.OwnList
        if self.tokens.at("("):
            among = n.List(
                self.bracketed("(", self.value), self.tokens.since(token.span)
            )
        elif token.kind == "name" and token.text not in {*self.labels, *KEYWORDS, "_"}:
            among = n.OwnList(self.path(), self.tokens.since(token.span))
        else:
            among = self.value()
        return n.Membership(path, among, self.tokens.since(path[0].span))
