"""Questions about a syntax tree: what a statement holds, reads and binds, and what a definition needs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from axon_nb.language import syntax as ast
from axon_nb.language.syntax import INTERPOLATION, Definition, Expression, Statement


def blocks(statement: Statement) -> tuple[tuple[Statement, ...], ...]:
    """The blocks directly inside a statement."""
    if isinstance(statement, ast.Step | ast.For):
        return (statement.body,)
    if isinstance(statement, ast.If):
        return (statement.then, statement.otherwise)
    return (statement.branches,) if isinstance(statement, ast.Par) else ()


def walk(statements: Iterable[Statement], *, into_steps: bool = True) -> Iterator[Statement]:
    """Every statement in source order, nested ones included."""
    pending = list(statements)[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        if into_steps or not isinstance(statement, ast.Step):
            for block in reversed(blocks(statement)):
                pending += reversed(block)


def steps(flow: ast.Flow) -> list[ast.Step]:
    return [statement for statement in walk(flow.body, into_steps=False) if isinstance(statement, ast.Step)]


def expressions(statement: Statement) -> tuple[Expression, ...]:
    """The expressions of a statement itself, without those of its blocks."""
    match statement:
        case ast.Step():
            return statement.given or ()
        case ast.Let() | ast.Return() | ast.Remember():
            return (statement.value,)
        case ast.If():
            return (statement.condition,)
        case ast.For():
            return (statement.over,)
        case ast.Use() | ast.Run():
            return tuple(argument.value for argument in statement.arguments)
        case ast.Probe() | ast.Validate() | ast.Refine():
            return (statement.target,)
        case ast.Reason():
            return (statement.target, *statement.given) if statement.target else statement.given
        case ast.Weave():
            return statement.sources
    return ()


def operands(expression: Expression) -> tuple[Expression, ...]:
    match expression:
        case ast.Field():
            return (expression.of,)
        case ast.Method():
            return (expression.of, *expression.arguments)
        case ast.Index():
            return (expression.of, expression.index)
        case ast.Unary():
            return (expression.operand,)
        case ast.Binary():
            return (expression.left, expression.right)
        case ast.ListOf():
            return expression.items
    return ()


def parts(roots: Iterable[Expression]) -> Iterator[Expression]:
    """Every expression within `roots`, from left to right."""
    pending = list(roots)[::-1]
    while pending:
        expression = pending.pop()
        yield expression
        pending += reversed(operands(expression))


def root_name(expression: Expression | None) -> str | None:
    """`a` for `a.b[0]`."""
    while isinstance(expression, ast.Field | ast.Index | ast.Method):
        expression = expression.of
    return expression.name if isinstance(expression, ast.Name) else None


def interpolated(text: str | None) -> list[str]:
    """The variables that a string names."""
    if not text or "$" not in text:
        return []
    return [(braced or bare).partition(".")[0] for braced, bare in INTERPOLATION.findall(text)]


def read(statement: Statement) -> list[str]:
    """The names that a statement itself may read, in order, those in its strings included."""
    names = []
    for part in parts(expressions(statement)):
        if isinstance(part, ast.Name):
            names.append(part.name)
        elif isinstance(part, ast.Literal) and isinstance(part.value, str):
            names += interpolated(part.value)
    return names + interpolated(statement.ask) if isinstance(statement, ast.Step | ast.Reason) else names


def bound(statement: Statement) -> str | None:
    """The name that a statement itself binds. An operation on a literal binds its own keyword."""
    match statement:
        case ast.Step() | ast.Let() | ast.Recall():
            return statement.name
        case ast.Use():
            return f"{statement.tool.name}_result"
        case ast.Run():
            return f"{statement.flow.name}_result"
        case ast.Probe() | ast.Refine() | ast.Reason() | ast.Validate():
            return root_name(statement.target) or type(statement).__name__.lower()
        case ast.Weave():
            return statement.into or "weave"
    return None


def written(statement: Statement) -> set[str]:
    """The names that a statement may bind, nested blocks included. A step binds only its own."""
    return {name for inner in walk([statement], into_steps=False) if (name := bound(inner))}


def callee(statement: Statement) -> ast.Name | None:
    """The flow, intent or tool that a statement calls."""
    if isinstance(statement, ast.Step):
        return statement.apply
    if isinstance(statement, ast.Use):
        return statement.tool
    return statement.flow if isinstance(statement, ast.Run) else None


def needs(item: Definition | ast.Run, definitions: Mapping[str, Definition]) -> list[str]:
    """The defined names that an item refers to directly."""
    names: list[ast.Name | None] = []
    types: list[ast.TypeRef | None] = []
    variables: list[str] = []
    body: tuple[Statement, ...] = ()
    match item:
        case ast.Flow():
            types, body = [*(parameter.type for parameter in item.parameters), item.returns], item.body
        case ast.Let() | ast.Run():
            body = (item,)
        case ast.TypeDef():
            types = [field.type for field in item.fields]
        case ast.Tool():
            types = [*(parameter.type for parameter in item.parameters or ()), item.output_type]
        case ast.Intent():
            types, variables = [item.output], interpolated(item.ask)
        case ast.Anchor():
            names = [item.check]
        case ast.Infrastructure():
            names = [item.flow]
    for statement in walk(body):
        variables += read(statement)
        names.append(callee(statement))
        match statement:
            case ast.Step():
                names.append(statement.persona)
                types.append(statement.output)
            case ast.Let():
                types.append(statement.type)
            case ast.Validate():
                types.append(statement.against)
            case ast.Weave():
                types += [ast.TypeRef(word) for word in (statement.format, statement.into) if word]
            case ast.Remember() | ast.Recall():
                names.append(statement.memory)
            case ast.Run():
                names += [statement.persona, statement.context, *statement.anchors]
    found = [name.name for name in names if name and name.name in definitions]
    for type_ in types:
        while type_:
            if isinstance(definitions.get(type_.name), ast.TypeDef):
                found.append(type_.name)
            type_ = type_.argument
    hidden = {parameter.name for parameter in item.parameters} if isinstance(item, ast.Flow) else set()
    return found + [name for name in variables if name not in hidden and isinstance(definitions.get(name), ast.Let)]


def reachable(names: Iterable[str], definitions: Mapping[str, Definition]) -> dict[str, Definition]:
    """The definitions of `names`, and all that those need in turn."""
    found: dict[str, Definition] = {}
    pending = list(names)
    for name in pending:  # grows as it goes
        if name not in found and name in definitions:
            found[name] = definitions[name]
            pending += needs(found[name], definitions)
    return found
