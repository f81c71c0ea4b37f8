"""What loads and runs, and does something other than it seems to say."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from axon_nb.language import syntax as ast
from axon_nb.language.checking.findings import Findings, kind_of
from axon_nb.language.checking.fitting import STRING, Scope, type_of
from axon_nb.language.checking.scopes import Place
from axon_nb.language.diagnostics import Cure, Edit, Remedy, Severity, replacing
from axon_nb.language.printer import unparse
from axon_nb.language.queries import bound, expressions, parts, read, walk

_PATH = r"[^\W\d]\w*(?:\.\w+)*"
_IN_BRACES = re.compile(rf"(?<![${{])(\{{\{{?) *({_PATH}) *(\}}\}}?)")
_NOT_A_PATH = re.compile(rf"\$\{{(?!\s*{_PATH}\s*\}})\s*([^\W\d]\w*)[^{{}}]{{0,80}}\}}")
_BARE_OUTPUT = re.compile(r"\$([^\W\d]\w*)(\.output\b(?:\.\w+)*)")
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_TRUTHS = {"yes": "true", "true": "true", "no": "false", "false": "false"}


class Traps:
    """Of one definition."""

    def __init__(self, findings: Findings, item: ast.Declared) -> None:
        self._findings, self._definitions, self._item = findings, findings.definitions, item

    def _warn(self, code: str, message: str, node: ast.Node, fix: str, cure: Cure = None) -> None:
        self._findings.add(Severity.WARNING, code, message, node, self._item, fix, cure)

    def check(self, place: Place) -> None:
        statement, scope = place.statement, place.scope
        if isinstance(statement, ast.Step | ast.Reason):
            self.placeholders(statement.ask or "", statement, scope)
        if isinstance(statement, ast.Step) and statement.apply:
            self._question_beside_apply(statement, statement.apply.name)
        if isinstance(statement, ast.If):
            for tested in _tested(statement.condition):
                self._always_true(tested, scope)
        self._quoted_names(statement, scope)
        for part in parts(expressions(statement)):
            if isinstance(part, ast.Literal) and isinstance(part.value, str):
                self.placeholders(part.value, part, scope)
            elif isinstance(part, ast.Binary) and part.operator in _COMPARISONS:
                self._grouping(part)
                self._never_equal(part, scope)

    def _is_variable(self, path: str, scope: Scope) -> bool:
        name = path.partition(".")[0]
        return name in scope or isinstance(self._definitions.get(name), ast.Let)

    # Fields

    def _question_beside_apply(self, step: ast.Step, name: str) -> None:
        """Find searches for the question, and a tool that lacks an argument gets it."""
        target = self._definitions.get(name)
        if not step.ask:
            return
        if isinstance(target, ast.Flow | ast.Intent):
            why = f"{name} is {kind_of(target)}, and asks its own questions"
        elif name in self._findings.python and step.given is not None and not step.body:
            if len(step.given) < len(self._findings.python[name].required):
                return
            why = f"{name} has all its arguments without it"
        else:
            return
        message = f"The `ask:` of step {step.name} is never asked: {why}."
        self._warn("unused-field", message, step, "Remove the `ask:`, or give it a step of its own after this one.")

    # Text that looks like a variable

    def _quoted_names(self, statement: ast.Statement, scope: Scope) -> None:
        values = expressions(statement)
        for value in values:
            if not (isinstance(value, ast.Literal) and isinstance(text := value.value, str)):
                continue
            if not (re.fullmatch(_PATH, text) and self._is_variable(text, scope)):
                continue
            is_output = text.partition(".")[2].partition(".")[0] == "output"
            is_certain = is_output or isinstance(statement, ast.For)
            if isinstance(statement, ast.Step) and not is_certain:
                # Beside other values, it may be a label for one, or a key for a tool.
                if text in read(statement) or (statement.apply and values[1:]):
                    continue
                is_certain = not (values[1:] or statement.apply)
            elif not is_certain:
                continue
            message = f"In quotes, this is the word {text!r}, and not the value of `{text}`."
            cure = replacing(value.span, text, "Remove the quotes") if is_certain else None
            self._warn("plain-text", message, value, f"For the value, write `{text}` without quotes.", cure)

    def placeholders(self, text: str, node: ast.Node, scope: Scope) -> None:
        if "{" not in text and "$" not in text:
            return
        braced = [found for found in _IN_BRACES.finditer(text) if len(found[1]) == len(found[3])]
        known = [found for found in braced if self._is_variable(found[2], scope)]
        # Among other braces, it may be part of a form that the model is to fill in.
        is_certain = text.count("{") - text.count("${") == sum(len(found[1]) for found in known)
        for found in known[:10]:
            self._stays(found[0], f"${{{found[2]}}}", node, is_certain)
        for found in list(_BARE_OUTPUT.finditer(text))[:10]:
            if self._is_variable(found[1], scope):
                self._stays(found[0], f"${{{found[1]}{found[2]}}}", node, True, f"the `{found[2]}` of ")
        for found in list(_NOT_A_PATH.finditer(text))[:10]:
            if self._is_variable(found[1], scope):
                message = f"`{found[0]}` stays as it is written: only a name and its fields are filled in."
                self._warn("plain-text", message, node, "Give the value a name with `let`, and use that.")

    def _stays(self, written: str, meant: str, node: ast.Node, is_certain: bool, part: str = "") -> None:
        pattern, cure = re.compile(rf"(?<![${{]){re.escape(written)}(?!\w)"), None
        if found := list(pattern.finditer(self._item.source, node.span.start, node.span.end)):
            node = ast.Node(span=_within(node.span, self._item.source, *found[0].span()))
            cure = Remedy(f"Change to {meant}", (Edit(*found[0].span(), meant),)) if is_certain else None
        message = f"The model is shown {part}`{written}` as it is written."
        self._warn("plain-text", message, node, f"For the value, write `{meant}`.", cure)

    # Conditions

    @cached_property
    def questions(self) -> dict[str, ast.Step]:
        """The steps that only ask, and whose name nothing else binds."""
        statements = list(walk(self._item.body)) if isinstance(self._item, ast.Flow) else []
        counts = Counter(map(bound, statements))
        steps = [each for each in statements if isinstance(each, ast.Step) and counts[each.name] == 1]
        return {step.name: step for step in steps if step.ask and not (step.apply or step.body)}

    def _always_true(self, tested: ast.Expression, scope: Scope) -> None:
        match tested:
            case ast.Literal(value=str(text)) if "$" not in text:
                message = "Text by itself is no test, so this part of the condition never changes."
                self._warn("misread-condition", message, tested, 'Compare each time: `x == "a" or x == "b"`.')
            case ast.Name(name=name) | ast.Field(of=ast.Name(name=name), name="output"):
                step = self.questions.get(name)
                if step and step.output in (None, STRING) and name in scope and scope[name] in (None, STRING):
                    message = f'Step {name} answers in text, and as a condition even "No." is true.'
                    self._warn("misread-condition", message, tested, f"Give step {name} `output: Boolean`.")

    def _grouping(self, test: ast.Binary) -> None:
        left = test.left
        if self._item.source[left.span.start : left.span.start + 1] == "(":
            return
        if isinstance(left, ast.Unary) and left.operator == "not":
            meant = f"not ({unparse(ast.Binary(test.operator, left.operand, test.right))})"
            # What `not` gives is never a number or a text.
            is_certain = isinstance(test.right, ast.Literal) and not isinstance(test.right.value, bool)
            start, end = left.operand.span.start, test.right.span.end
            cure = Remedy("Add brackets", (Edit(start, start, "("), Edit(end, end, ")"))) if is_certain else None
            message = f"`not` applies to `{unparse(left.operand)}` alone, and that is then compared."
            self._warn("misread-condition", message, test, f"Write `{meant}`.", cure)
        elif isinstance(left, ast.Binary) and left.operator in _COMPARISONS:
            meant = f"{unparse(left)} and {unparse(ast.Binary(test.operator, left.right, test.right))}"
            message = f"Comparisons do not chain: it is the true or false of `{unparse(left)}` that is compared next."
            self._warn("misread-condition", message, test, f"Write `{meant}`.")

    def _never_equal(self, test: ast.Binary, scope: Scope) -> None:
        word = test.right
        if test.operator not in ("==", "!=") or not isinstance(word, ast.Literal) or not isinstance(word.value, str):
            return
        if "$" in word.value or isinstance(test.left, ast.Unary):
            return
        type_ = type_of(test.left, scope, self._definitions)
        declared = self._definitions.get(type_.name) if type_ else None
        message = f"`{unparse(test.left)}` is never {unparse(word)}."
        if isinstance(declared, ast.TypeDef) and declared.choices and word.value not in declared.choices:
            fix = f"Its choices are: {', '.join(declared.choices)}."
            self._warn("misread-condition", message, word, fix, self._findings.slip(word.value, declared.choices))
        elif type_ and type_.name in ("Boolean", "Bool") and not declared and word.value not in ("true", "false"):
            truth = _TRUTHS.get(word.value.casefold())
            cure = replacing(word.span, truth) if truth else None
            self._warn("misread-condition", message, word, "It is `true` or `false`, with no quotes.", cure)


def _tested(condition: ast.Expression) -> Iterator[ast.Expression]:
    """The parts whose truth decides it."""
    match condition:
        case ast.Binary(operator="and" | "or"):
            yield from _tested(condition.left)
            yield from _tested(condition.right)
        case ast.Unary(operator="not"):
            yield from _tested(condition.operand)
        case _:
            yield condition


def _within(outer: ast.Span, source: str, start: int, end: int) -> ast.Span:
    before = source[outer.start : start]
    column = len(before.rpartition("\n")[2]) + (1 if "\n" in before else outer.column)
    return ast.Span(outer.line + before.count("\n"), column, start, end)
