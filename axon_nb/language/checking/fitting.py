"""Which type an expression has, and whether one type fits another. What is not known fits everything."""

from __future__ import annotations

from collections.abc import Mapping

from axon_nb.language import syntax as ast
from axon_nb.language.syntax import Definition, Expression, TypeRef

# The type of each variable in sight, or None where it is not known.
Scope = Mapping[str, TypeRef | None]

STRING, INTEGER, FLOAT, BOOLEAN = map(TypeRef, ("String", "Integer", "Float", "Boolean"))
_CLAIMS = ("HighConfidenceFact", "CitedFact", "FactualClaim")  # each fits those after it
_VIEWS = ("Opinion", "Speculation")
_FAMILIES = {
    **dict.fromkeys(("String", "Text", "Date", "Summary", "Translation", *_CLAIMS, *_VIEWS), "text"),
    **dict.fromkeys(("Integer", "Int", "BigInt"), "integer"),
    **dict.fromkeys(("Float", "Double"), "float"),
    **dict.fromkeys(("Number", "Numeric", "RiskScore", "ConfidenceScore", "SentimentScore"), "number"),
    **dict.fromkeys(("Boolean", "Bool"), "boolean"),
    **dict.fromkeys(("Document", "Passage", "Chunk"), "source"),
    "List": "list",
}
_WIDENS = {
    ("integer", "float"),
    ("integer", "number"),
    ("float", "number"),
    ("number", "float"),
    ("number", "integer"),
    ("source", "text"),
}
_ALWAYS = ("Any", "Json", "Never", "Uncertainty", "StructuredReport")
BUILT_IN = frozenset(
    {*_FAMILIES, *_ALWAYS, "Duration", "EntityMap", "Contradiction", "ReasoningChain", "Stream", "FlowEnvelope", "Unit"}
)
_RESULTS = {
    **dict.fromkeys(("length", "count", "as_int"), INTEGER),
    **dict.fromkeys(("is_empty", "is_null", "as_bool", "contains", "starts_with", "ends_with"), BOOLEAN),
    "as_float": FLOAT,
    "as_string": STRING,
}


def fits(given: TypeRef | None, wanted: TypeRef | None, definitions: Mapping[str, Definition]) -> bool:
    """False only if a value of `given` can never serve as `wanted`."""
    if given is None or wanted is None:
        return True
    families = _family(given, definitions), _family(wanted, definitions)
    if None in families:
        return True
    if families == ("list", "list"):
        return fits(given.argument, wanted.argument, definitions)
    if families == ("record", "record"):
        return given.name == wanted.name
    if wanted.name in _CLAIMS and families == ("text", "text"):
        stronger = _CLAIMS[: _CLAIMS.index(wanted.name) + 1]
        return given.name in stronger or given.name not in (*_CLAIMS, *_VIEWS)
    if families[0] == "record" and _FAMILIES.get(given.name) in ("text", "source"):
        return families[1] == "text"  # a redeclared built-in keeps its place in the table
    return families[0] == families[1] or families in _WIDENS


def _family(type_: TypeRef, definitions: Mapping[str, Definition]) -> str | None:
    declared = definitions.get(type_.name)
    if type_.name in _ALWAYS or (type_.argument and type_.name != "List"):
        return None
    if isinstance(declared, ast.TypeDef) and (declared.fields or declared.range):
        return "record" if declared.fields else "number"
    if isinstance(declared, ast.TypeDef) and declared.choices:
        return "text"
    return _FAMILIES.get(type_.name)


def list_of(type_: TypeRef | None) -> TypeRef:
    return TypeRef("List", type_)


def element_of(type_: TypeRef | None) -> TypeRef | None:
    return type_.argument if type_ and type_.name == "List" else None


def result_of(name: str, definitions: Mapping[str, Definition]) -> TypeRef | None:
    """What calling `name` gives."""
    match definitions.get(name):
        case ast.Flow(returns=result) | ast.Intent(output=result) | ast.Tool(output_type=result):
            return result
        case None if name == "Find":
            return list_of(TypeRef("Passage"))
    return None


def type_of(expression: Expression, scope: Scope, definitions: Mapping[str, Definition]) -> TypeRef | None:
    match expression:
        case ast.Literal(value=value):
            return {str: STRING, int: INTEGER, float: FLOAT, bool: BOOLEAN}[type(value)]
        case ast.Name(name=name):
            constant = definitions.get(name)
            if name in scope or not isinstance(constant, ast.Let):
                return scope.get(name)
            return constant.type or type_of(constant.value, {}, {})
        case ast.Field():
            owner = type_of(expression.of, scope, definitions)
            declared = definitions.get(owner.name) if owner else None
            fields = {field.name: field.type for field in declared.fields} if isinstance(declared, ast.TypeDef) else {}
            if expression.name == "output" and isinstance(expression.of, ast.Name):
                return None if "output" in fields else owner  # a step's value, unless it could be the field
            if expression.name in fields:
                return fields[expression.name]
            return _RESULTS.get(expression.name) if owner and _family(owner, definitions) else None
        case ast.Method():
            return _RESULTS.get(expression.name)
        case ast.Index():
            return element_of(type_of(expression.of, scope, definitions))
        case ast.Unary():
            return BOOLEAN if expression.operator == "not" else type_of(expression.operand, scope, definitions)
        case ast.Binary(operator="==" | "!=" | "<" | "<=" | ">" | ">="):
            return BOOLEAN
        case ast.Binary(operator="+" | "-" | "*"):
            left = type_of(expression.left, scope, definitions)
            return (
                left
                if left in (STRING, INTEGER, FLOAT) and left == type_of(expression.right, scope, definitions)
                else None
            )
        case ast.ListOf():
            types = {type_of(item, scope, definitions) for item in expression.items}
            return list_of(types.pop() if len(types) == 1 else None)
    return None
