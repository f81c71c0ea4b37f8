"""From one frame to its caller: which terms a function's parameters and outer variables were given."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from types import CodeType
from typing import NamedTuple

from axon_nb.dataflow import parents, stack
from axon_nb.dataflow.calls import FILES
from axon_nb.dataflow.source import Definition, Module, Variable, key_of
from axon_nb.dataflow.stack import Context, Parent, Place
from axon_nb.dataflow.terms import ANY, EACH, Either, Holder, Loop, Made, Part, Site, Step, Term


class Source(NamedTuple):
    term: Term
    place: Place
    carried: Loop | None = None
    whole: bool = False  # the value is somewhere in it


class Handed(NamedTuple):
    """What one site gives to a function."""

    place: Place
    site: Site
    direct: bool  # it calls the function itself, and does not hand it to something that does
    carried: Loop | None = None

    def arguments(self, count: int, keywords: Sequence[str]) -> tuple[list[Term], Mapping[str, Term]] | None:
        """A term for each argument, if they can be told apart. The object of a method counts as the first."""
        site = self.site
        given, named = (site.arguments, site.keywords) if self.direct else (site.handed, {})
        if given is None or set(keywords) != set(named) or not 0 <= count - len(given) <= 1:
            return None
        return [*self._own_object()[: count - len(given)], *given], named

    def at(self, position: int | None, keyword: str) -> Term | None:
        site = self.site
        if not self.direct or site.arguments is None:
            return self.anything()
        if position is not None and position < len(site.arguments):
            return site.arguments[position]
        return site.keywords.get(keyword)

    def _own_object(self) -> list[Term]:
        site = self.site
        if self.direct and site.callee:
            return [site.receiver or site.callee]
        methods = [term.whole for term in site.inputs if isinstance(term, Part) and term.functions]
        return methods[:1] or [self.anything()]

    def anything(self) -> Term:
        """A term for any one argument."""
        site, activation = self.site, self.place.activation
        assert activation
        scope, loops = activation.scope, site.loops
        if not self.direct and site.handed is not None:
            return Either(site.handed, scope=scope, loops=loops)
        if not self.direct:
            # Whatever calls it may also give it what it returned before.
            return Made([*site.inputs, Made([], (site,), scope=scope, loops=loops)], scope=scope, loops=loops)
        options = [term for term in site.inputs[: site.given] if term is not site.callee]
        spread = [term for name, term in site.keywords.items() if name.startswith("**")]
        options = [Part(term, ANY, 0, scope=scope, loops=loops) if term in spread else term for term in options]
        return Either(options, scope=scope, loops=loops)


def handed_to(
    context: Context, caller: Place | None, name: str, stray: bool, code: CodeType | None = None
) -> list[Handed] | None:
    """How the function of this name came to be called. None if we cannot tell."""
    if caller and caller.calls(name, code):
        return [Handed(caller, caller.site, True)] if caller.site else None
    if caller and not (caller.site and caller.activation):
        return None
    if caller and caller.site and caller.activation:
        sites = caller.activation.scope.handing.get(name, ())
        own = [Parent(caller, site, site.name == name) for site in sites]
        if isinstance(caller.site.node, ast.Await):  # of a coroutine that was made elsewhere
            return _from_any_turn([*own, *parents.of(context, name)])
        if caller.site in sites or not sites:
            return [Handed(caller, caller.site, False)]
        return _from_any_turn(own)  # such as a `map` that is drawn from elsewhere
    return _from_any_turn(parents.of(context, name)) if stray else None


def _from_any_turn(found: list[Parent]) -> list[Handed] | None:
    return [Handed(*parent, _outermost(parent.site)) for parent in found] or None


def _outermost(site: Site) -> Loop | None:
    return site.loops[0] if site.loops else None


def _definition(place: Place) -> Definition:
    assert place.activation and place.activation.scope.definition
    return place.activation.scope.definition


def is_starred(place: Place, name: str) -> bool:
    spec = _definition(place).node.args
    return any(parameter and parameter.arg == name for parameter in (spec.vararg, spec.kwarg))


def of_parameter(place: Place, name: str) -> list[Source] | None:
    definition = _definition(place)
    if place.caller:
        found = handed_to(place.context, place.caller, definition.name, place.stray, place.frames[-1].f_code)
    else:
        found = _from_any_turn(parents.of_place(place))
    if found is None:
        return None
    sources = []
    for one in found:
        if (key := (definition, one.direct, name)) not in one.site.bound:
            one.site.bound[key] = _bound(definition, one, name)
        sources += [Source(term, one.place, one.carried) for term in one.site.bound[key]]
    return sources


def _bound(definition: Definition, handed: Handed, name: str) -> list[Term]:
    spec, site = definition.node.args, handed.site
    given, named = (site.arguments, site.keywords) if handed.direct else (site.handed, {})
    is_method = bool(definition.of_class) and "staticmethod" not in definition.decorators
    terms = given is not None and handed.arguments(len(given) + is_method, list(named))
    names = [parameter.arg for parameter in (*spec.posonlyargs, *spec.args)]
    if not terms or (not handed.direct and len(terms[0]) != len(names)):
        any_one = handed.anything()
        if name in (spec.vararg and spec.vararg.arg, spec.kwarg and spec.kwarg.arg):
            return [Holder("store", [(ANY, any_one)], scope=any_one.scope, loops=site.loops)]
        return [any_one, *filter(None, [site.callee if not handed.direct else None])]
    positional, keywords = terms
    assert handed.place.activation
    scope = handed.place.activation.scope
    if spec.vararg and name == spec.vararg.arg:
        members: list[tuple[Step, Term]] = [(EACH, term) for term in positional[len(names) :]]
        return [Holder("list", members, scope=scope, loops=site.loops)]
    if spec.kwarg and name == spec.kwarg.arg:
        return [Holder("dict", list(keywords.items()), scope=scope, loops=site.loops)]
    bound = dict(zip(names, positional, strict=False)) | dict(keywords)
    if name in bound:
        return [bound[name]]
    # A default, which is part of the function itself.
    return [Made(site.inputs[:1] if handed.direct else site.inputs, scope=scope, loops=site.loops)]


def of_outer(place: Place, variable: Variable) -> list[Source]:
    """The nearest caller that knows the variable. A function that has returned left it in the function that it made."""
    made_by: list[Source] = []
    found_maker = False
    is_closure = not isinstance(variable.owner, Module) and variable != FILES
    while True:
        caller = place.caller
        if caller is None and place.stray and (sources := _of_parents(place, variable)):
            return sources
        if caller is None and variable == FILES and place.context.around:
            return []  # a recorded function that writes a file would depend on its own last call
        caller = caller or place.context.caller
        if caller is None:
            break
        term = caller.binding(variable) if caller.activation and caller.site else None
        if term and (not is_closure or _owns(caller, variable)):
            return [Source(term, caller), *_rebindings(caller, variable)]
        if is_closure and caller.site and caller.activation:
            # Other calls of the function that holds it may have changed it.
            made_by += [Source(term, caller, whole=True)] if term and term.stores else []
            made_by += _rebindings(caller, variable)
            if not found_maker:
                makers = [term for term in caller.site.inputs[: caller.site.given] if term.functions]
                made_by += [Source(term, caller, whole=True) for term in makers or caller.site.inputs[:1]]
                found_maker = True
        place = caller
    term = None if is_closure else stack.inherited(variable)
    return [Source(term, Place(place.context, None, [], False))] if term else made_by


def _of_parents(place: Place, variable: Variable) -> list[Source]:
    sources = []
    for other, site, _ in parents.of_place(place):
        if other.activation and (term := other.activation.scope.binding(variable, site)):
            sources += [Source(term, other, _outermost(site)), *_rebindings(other, variable)]
    return sources


def _owns(place: Place, variable: Variable) -> bool:
    """Whether it is a variable of this very function, or of a comprehension that is running in it."""
    definition = place.activation and place.activation.scope.definition
    if definition and key_of(definition.node) == variable.owner:
        return True
    return bool(place.site and variable in place.site.bindings and str(variable.owner).startswith(":"))


def _rebindings(place: Place, variable: Variable) -> list[Source]:
    assert place.activation
    return [Source(term, place) for term in place.activation.scope.unsteady.get(variable, ())]
