"""Turns LibCST nodes into warplint's syntax tree."""

import ast
import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

import libcst as cst

from warplint.ir import syntax
from warplint.ir.syntax import Node

_OPERATORS = {
    "Add": "+", "Subtract": "-", "Multiply": "*", "Divide": "/", "FloorDivide": "//", "Modulo": "%", "Power": "**",
    "LeftShift": "<<", "RightShift": ">>", "BitAnd": "&", "BitOr": "|", "BitXor": "^", "MatrixMultiply": "@",
    "Minus": "neg", "Plus": "pos", "BitInvert": "~", "Not": "not", "And": "and", "Or": "or",
    "LessThan": "<", "LessThanEqual": "<=", "GreaterThan": ">", "GreaterThanEqual": ">=", "Equal": "==",
    "NotEqual": "!=", "In": "in", "NotIn": "not in", "Is": "is", "IsNot": "is not",
}  # fmt: skip
_ASSUME = re.compile(r"#\s*warplint:\s*assume\s+([^#]+)")
_KEYWORD_VALUES = {"True": True, "False": False, "None": None}


class Piece(Protocol):
    has_assumptions: bool

    def span(self, node: cst.CSTNode) -> syntax.Span: ...

    def function(
        self, node: cst.FunctionDef, parameters: list[syntax.Parameter], decorators: list[Node], assumed: list[Node]
    ) -> syntax.FunctionDef: ...


def _operator(node: cst.CSTNode) -> str:
    return _OPERATORS[type(node).__name__.removesuffix("Assign")]


def _identifier(node: cst.Name) -> str:
    return node.value if node.value.isascii() else unicodedata.normalize("NFKC", node.value)


def _dotted(node: cst.BaseExpression | None) -> str:
    if isinstance(node, cst.Attribute):
        return f"{_dotted(node.value)}.{node.attr.value}"
    return _identifier(node) if isinstance(node, cst.Name) else ""


def _literal(text: str) -> object:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.literal_eval(text)
        except (SyntaxError, ValueError):
            return None


class Converter:
    def __init__(self, piece: Piece, span: Callable[[cst.CSTNode], syntax.Span] | None = None) -> None:
        self.piece, self.span = piece, span or piece.span

    def statements(self, nodes: Sequence[cst.CSTNode]) -> list[Node]:
        if not self.piece.has_assumptions:
            return [converted for node in nodes for converted in self._statement(node)]
        return [each for node in nodes for each in (*self._assumed_before(node), *self._statement(node))]

    def _assumed_before(self, node: cst.CSTNode) -> list[Node]:
        return [] if isinstance(node, cst.FunctionDef) else self.assumptions(node)

    def assumptions(self, node: cst.CSTNode) -> list[Node]:
        """What the `# warplint: assume` comments above a statement, or at the end of its first line, state."""
        lines = [*getattr(node, "leading_lines", ()), *getattr(node, "lines_after_decorators", ())]
        for each in (node, *getattr(node, "decorators", ()), getattr(node, "body", None)):
            lines += [getattr(each, "trailing_whitespace", None), getattr(each, "header", None)]
        found: list[Node] = []
        for comment in filter(None, (getattr(line, "comment", None) for line in lines)):
            if stated := _ASSUME.search(comment.value):
                with suppress(cst.ParserSyntaxError):  # reported with the other faulty comments
                    found.append(self._assumption(self.span(comment), stated[1].strip()))
        return found

    def _assumption(self, span: syntax.Span, text: str) -> Node:
        return syntax.Assume(span, Converter(self.piece, lambda _: span).expression(cst.parse_expression(text)), text)

    def _suite(self, owner: cst.Else | cst.Finally | cst.ExceptHandler | cst.ExceptStarHandler | None) -> list[Node]:
        return self.statements(owner.body.body) if owner else []

    def _statement(self, node: cst.CSTNode) -> list[Node]:
        span, value = self.span(node), self.expression
        match node:
            case cst.SimpleStatementLine():
                return self.statements(node.body)
            case cst.Assign():
                return [syntax.Assign(span, [value(each.target) for each in node.targets], value(node.value))]
            case cst.Expr():
                return [] if isinstance(node.value, cst.SimpleString) else [value(node.value)]
            case cst.If():
                orelse = self._statement(node.orelse) if isinstance(node.orelse, cst.If) else self._suite(node.orelse)
                return [syntax.If(span, value(node.test), self.statements(node.body.body), orelse)]
            case cst.AugAssign():
                return [syntax.Assign(span, [value(node.target)], value(node.value), _operator(node.operator))]
            case cst.AnnAssign():
                return [syntax.Assign(span, [value(node.target)], value(node.value))] if node.value else []
            case cst.For() | cst.While():
                target, source = (value(node.target), node.iter) if isinstance(node, cst.For) else (None, node.test)
                return [
                    syntax.Loop(span, target, value(source), self.statements(node.body.body), self._suite(node.orelse))
                ]
            case cst.Return():
                return [syntax.Leave(span, "return", value(node.value) if node.value else None)]
            case cst.Break() | cst.Continue() | cst.Raise():
                return [syntax.Leave(span, type(node).__name__.lower())]
            case cst.Assert():
                return [syntax.If(span, value(node.test), [], [syntax.Leave(span, "raise")])]
            case cst.FunctionDef():
                decorators = [value(each.decorator) for each in node.decorators]
                assumed = self.assumptions(node) if self.piece.has_assumptions else []
                return [self.piece.function(node, self._parameters(node.params), decorators, assumed)]
            case cst.ClassDef():
                return [self._class(node)]
            case cst.Import() | cst.ImportFrom():
                return self._imports(node)
            case cst.With():
                items = [(value(each.item), value(each.asname.name) if each.asname else None) for each in node.items]
                return [syntax.With(span, items, self.statements(node.body.body))]
            case cst.Try() | cst.TryStar():
                body = self.statements(node.body.body) + self._suite(node.orelse)
                return [
                    syntax.Try(span, body, [self._suite(each) for each in node.handlers], self._suite(node.finalbody))
                ]
            case cst.Global() | cst.Nonlocal():
                return [syntax.Declare(span, type(node).__name__.lower(), [_identifier(n.name) for n in node.names])]
            case cst.Match():
                return self._match(node)
        return []  # pass, del and type aliases

    def _match(self, node: cst.Match) -> list[Node]:
        """A chain of `if`s. A pattern that is more than a value becomes an unknown test."""
        subject = self.expression(node.subject)
        rest: list[Node] = []
        for case in reversed(node.cases):
            span, body = self.span(case.pattern), self.statements(case.body.body)
            test: Node = syntax.Unsupported(span, "a `match` pattern", [])
            if isinstance(case.pattern, cst.MatchValue) and not case.guard:
                test = syntax.Comparison(span, ["=="], [subject, self.expression(case.pattern.value)])
            elif isinstance(case.pattern, cst.MatchAs) and not (case.pattern.name or case.guard):
                test = syntax.Literal(span, True)
            rest = [syntax.If(span, test, body, rest)]
        return rest

    def _class(self, node: cst.ClassDef) -> Node:
        lines = [line.body[0] for line in node.body.body if isinstance(line, cst.SimpleStatementLine)]
        return syntax.ClassDef(
            self.span(node.name),
            _identifier(node.name),
            [self.expression(base.value) for base in node.bases],
            [self.expression(each.decorator) for each in node.decorators],
            [_dotted(line.target) for line in lines if isinstance(line, cst.AnnAssign)],
            self.statements(node.body.body),
        )

    def _imports(self, node: cst.Import | cst.ImportFrom) -> list[Node]:
        span = self.span(node)
        module = "." * len(node.relative) + _dotted(node.module) if isinstance(node, cst.ImportFrom) else None
        if isinstance(node.names, cst.ImportStar):
            return [syntax.Import(span, module or "", "*", None)]
        pairs = [(_dotted(each.name), _dotted(each.asname.name) if each.asname else None) for each in node.names]
        if module is None:
            return [syntax.Import(span, name, None, alias) for name, alias in pairs]
        return [syntax.Import(span, module, name, alias or name) for name, alias in pairs]

    def _parameters(self, node: cst.Parameters) -> list[syntax.Parameter]:
        groups = [(node.posonly_params, ""), (node.params, ""), ([node.star_arg], "*")]
        groups += [(node.kwonly_params, "keyword"), ([node.star_kwarg], "**")]  # type: ignore[list-item]
        return [
            syntax.Parameter(
                self.span(each),
                _identifier(each.name),
                self.expression(each.default) if each.default else None,
                kind,
            )
            for group, kind in groups
            for each in group
            if isinstance(each, cst.Param)
        ]

    def expression(self, node: cst.CSTNode) -> Node:
        span, value = self.span(node), self.expression
        match node:
            case cst.Name():
                if node.value in _KEYWORD_VALUES:
                    return syntax.Literal(span, _KEYWORD_VALUES[node.value])
                return syntax.Name(span, _identifier(node))
            case cst.Attribute():
                return syntax.Attribute(span, value(node.value), _identifier(node.attr))
            case cst.Integer() if node.value.isdigit() and len(node.value) < 100:
                return syntax.Literal(span, int(node.value))
            case cst.Call():
                positional = [each for each in node.args if not each.keyword and each.star != "**"]
                named = [each for each in node.args if each.keyword or each.star == "**"]
                args = [self._starred(each, each.value) if each.star else value(each.value) for each in positional]
                keywords = [(_identifier(each.keyword) if each.keyword else None, value(each.value)) for each in named]
                return syntax.Call(span, value(node.func), args, keywords)
            case cst.BinaryOperation() | cst.BooleanOperation():
                return syntax.Operation(span, _operator(node.operator), [value(node.left), value(node.right)])
            case cst.Subscript():
                items = [value(each.slice) for each in node.slice]
                single = len(items) == 1 and not isinstance(node.slice[0].comma, cst.Comma)
                return syntax.Subscript(
                    span, value(node.value), items[0] if single else syntax.Display(span, "tuple", items)
                )
            case cst.Index():
                return self._starred(node, node.value) if node.star else value(node.value)
            case cst.Slice():
                ends = [
                    value(end) if end else syntax.Literal(span, None) for end in (node.lower, node.upper, node.step)
                ]
                return syntax.Operation(span, "slice", ends)
            case cst.Integer() if len(node.value) >= 100:
                return syntax.Unsupported(span, "a huge number", [])
            case cst.Integer() | cst.Float() | cst.Imaginary() | cst.SimpleString():
                return syntax.Literal(span, _literal(node.value))
            case cst.Comparison():
                operands = [value(node.left), *(value(each.comparator) for each in node.comparisons)]
                return syntax.Comparison(span, [_operator(each.operator) for each in node.comparisons], operands)
            case cst.UnaryOperation():
                return syntax.Operation(span, _operator(node.operator), [value(node.expression)])
            case cst.Tuple() | cst.List() | cst.Set():
                return syntax.Display(span, type(node).__name__.lower(), [value(each) for each in node.elements])
            case cst.Element():
                return value(node.value)
            case cst.StarredElement():
                return self._starred(node, node.value)
            case cst.IfExp():
                return syntax.Operation(span, "if", [value(node.test), value(node.body), value(node.orelse)])
            case cst.Ellipsis():
                return syntax.Literal(span, ...)
            case cst.NamedExpr():
                return syntax.Operation(span, ":=", [value(node.target), value(node.value)])
            case cst.FormattedString():
                return syntax.Display(span, "f-string", [value(each) for each in node.parts])
            case cst.FormattedStringText():
                return syntax.Literal(span, node.value)
            case cst.FormattedStringExpression() if not node.format_spec:
                return value(node.expression)
            case cst.ConcatenatedString():
                return syntax.Display(span, "f-string", [value(node.left), value(node.right)])
            case cst.Dict() if all(isinstance(each, cst.DictElement) for each in node.elements):
                pairs = [cst.ensure_type(each, cst.DictElement) for each in node.elements]
                return syntax.Display(span, "dict", [value(side) for pair in pairs for side in (pair.key, pair.value)])
            case cst.ListComp() | cst.GeneratorExp():
                return syntax.Comprehension(span, value(node.elt), self._clauses(node.for_in))
            case cst.Lambda():
                body: list[Node] = [syntax.Leave(span, "return", value(node.body))]
                return syntax.FunctionDef(span, "<lambda>", self._parameters(node.params), [], lambda: body, span.code)
        return syntax.Unsupported(span, "this kind of expression", [])

    def _starred(self, node: cst.CSTNode, inner: cst.BaseExpression) -> Node:
        return syntax.Operation(self.span(node), "*", [self.expression(inner)])

    def _clauses(self, node: cst.CompFor | None) -> list[tuple[Node, Node, list[Node]]]:
        if node is None:
            return []
        conditions = [self.expression(each.test) for each in node.ifs]
        return [
            (self.expression(node.target), self.expression(node.iter), conditions),
            *self._clauses(node.inner_for_in),
        ]
