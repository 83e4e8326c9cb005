"""The gradient of a composition: its calls, and then the pullback of each in reverse.

A list's cotangent is a list. None stands for zeros, in the place of a tensor or of a whole list.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from ..ir.program import (
    Apply,
    Builtin,
    Call,
    Choice,
    Comprehension,
    Constant,
    Function,
    Intrinsic,
    Items,
    Lookup,
    Operation,
    Program,
    Pullback,
    Slice,
    Spread,
    Statement,
    Term,
    Test,
    Variable,
    View,
    substituted,
    with_each_part,
    within,
)
from ..ir.signature import Signature, Type
from .activity import Activity, carriers

_NONE = Constant(None)


def differentiate_composition(
    program: Program, signature: Signature, exact: Collection[str]
) -> Program | None:
    """None if no result depends on a varied parameter. The `exact` ops give no floats.

    It takes the op's parameters and its results' cotangents, and gives each varied one's gradient.
    """
    names = _Names(program.parameters)
    varied = [program.parameters[signature.names.index(p.name)] for p in signature.varied]
    sweep = _Sweep(Activity(varied, exact), names)
    cotangents = tuple(map(names.fresh, signature.cotangent_names))

    renamed: dict[Variable, Term] = {}
    for statement in program.statements:
        value = substituted(names.apart(statement.value), renamed)
        targets = tuple(names.fresh(target.name) for target in statement.targets)
        renamed.update(zip(statement.targets, targets, strict=True))
        sweep.assign(targets, value)
    results = [substituted(names.apart(result), renamed) for result in program.results]
    if len(results) < len(cotangents):  # One call gives them all.
        outputs = tuple(map(names.fresh, signature.result_names))
        sweep.assign(outputs, results[0])
        results = [*outputs]

    if not (shares := sweep.run(results, cotangents)):
        return None
    gradients = [shares.get(parameter, _NONE) for parameter in varied]
    return sweep.program(
        f"gradient of {program.name}", (*program.parameters, *cotangents), gradients
    )


def pulled_calls(gradient: Program) -> list[Call]:
    """Those that the gradient goes back through, the last one first."""
    steps = (term.step for term in gradient.terms if isinstance(term, Pullback))
    return [step for step in steps if isinstance(step, Call)]


class _Names:
    """The way back reads values whose names a composition has since given to others."""

    def __init__(self, taken: Iterable[Variable]) -> None:
        self._taken = {variable.name for variable in taken}
        self._numbers: Counter[str] = Counter()

    def fresh(self, wish: str) -> Variable:
        name = wish
        while name in self._taken:
            self._numbers[wish] += 1
            name = f"{wish}{self._numbers[wish] + 1}"
        self._taken.add(name)
        return Variable(name)

    def apart(self, term: Term) -> Term:
        """With a name of its own for the variable of each comprehension."""
        if isinstance(term, Comprehension):
            variable = self.fresh(term.variable.name)
            term = substituted(term, {term.variable: variable})
        return with_each_part(term, self.apart)


class _Sweep:
    """Writes one program. A side of a choice and a turn of a comprehension each have their own."""

    def __init__(self, active: Activity, names: _Names) -> None:
        self.active = active
        self.names = names
        self.statements: list[Statement] = []
        self.shares: dict[Variable, list[Term]] = {}

    def run(self, results: Sequence[Term], cotangents: Sequence[Term]) -> dict[Variable, Term]:
        """Return the cotangents of the variables that it does not assign itself."""
        results = [self._named_steps(result) for result in results]
        forward = [*self.statements]
        for result, cotangent in zip(results, cotangents, strict=True):
            self._pull(result, cotangent)
        for statement in reversed(forward):
            if not self.shares.keys().isdisjoint(statement.targets):
                self._reverse(statement.value, [self._total(t) for t in statement.targets])
        return {variable: self._total(variable) for variable in [*self.shares]}

    def program(
        self, name: str, parameters: tuple[Variable, ...], results: Sequence[Term]
    ) -> Program:
        """With only the statements that the results need."""
        needed, kept = {v for result in results for v in _variables_in(result)}, []
        for statement in reversed(self.statements):
            if not needed.isdisjoint(statement.targets):
                needed.update(_variables_in(statement.value))
                kept.append(statement)
        return Program(name, parameters, tuple(reversed(kept)), tuple(results))

    # Forward

    def assign(self, targets: tuple[Variable, ...], value: Term) -> None:
        value = self._with_named_steps(value)
        self.active.assign(targets, value)
        self.statements.append(Statement(targets, value))

    def _named_steps(self, term: Term) -> Term:
        """Each call, subscript, choice and comprehension in it becomes a statement."""
        is_branching = isinstance(term, Choice | Comprehension) and term in self.active
        if not (is_branching or isinstance(term, Call | View)):
            return self._with_named_steps(term)
        variable = self.names.fresh("v")
        self.assign((variable,), term)
        return variable

    def _with_named_steps(self, term: Term) -> Term:
        """What may not be evaluated, or more than once, stays where it is."""
        if isinstance(term, Comprehension):
            return replace(term, source=self._named_steps(term.source))
        return term if isinstance(term, Choice | Test) else with_each_part(term, self._named_steps)

    # Backward

    def _reverse(self, value: Term, cotangents: list[Term]) -> None:
        match value:
            case Call():
                wanted = {name: a for name, a in carriers(value).items() if a in self.active}
                self._share(wanted.values(), Pullback(value, (*cotangents,), (*wanted,)))
            case View(tensor):
                self._share([tensor], Pullback(value, (*cotangents,), ()))
            case Choice():
                self._reverse_choice(value, *cotangents)
            case Comprehension():
                self._reverse_comprehension(value, *cotangents)
            case Intrinsic(Builtin.PROMOTED, operands):
                for operand, cotangent in zip(operands, cotangents, strict=True):
                    self._pull(operand, cotangent)
            case _:
                self._pull(value, *cotangents)

    def _pull(self, term: Term, cotangent: Term) -> None:
        """Through what only arranges tensors, or passes one on."""
        if cotangent == _NONE or term not in self.active:
            return
        match term:
            case Variable():
                self.shares.setdefault(term, []).append(cotangent)
            case Items(_, items):
                start: Term = Constant(0)
                for item in items:
                    stop = _plus(start, _count(item))
                    self._pull(item, _part_for(item, cotangent, start, stop))
                    start = stop
            case Lookup(items, index):
                self._pull(items, Intrinsic(Builtin.PLACED, (cotangent, index, _length(items))))
            case Operation(Function.REPEATED, (items, times)):
                turns = Operation(Function.RANGE, (times,))
                copies = Comprehension(Type.TENSORS, Variable("_"), turns, None, Spread(items))
                self._reverse_comprehension(copies, cotangent)
            case Spread(first) | Operation(_, (first, *_)) | Intrinsic(_, (first, *_)):
                self._pull(first, cotangent)
            case _:
                raise AssertionError(term)

    def _reverse_choice(self, choice: Choice, cotangent: Term) -> None:
        sweeps = [_Sweep(self.active, self.names) for _ in range(2)]
        sides = zip(sweeps, (choice.chosen, choice.otherwise), strict=True)
        found = [sweep.run([side], [cotangent]) for sweep, side in sides]
        reached = [*(found[0] | found[1])]
        chosen, otherwise = (
            sweep._applied("side", (), [shares.get(variable, _NONE) for variable in reached])
            for sweep, shares in zip(sweeps, found, strict=True)
        )
        self._share(reached, Choice(choice.test, chosen, otherwise))

    def _reverse_comprehension(self, loop: Comprehension, cotangent: Term) -> None:
        turn, source = self.names.fresh("i"), loop.source
        if loop.test:
            test = substituted(loop.test, {loop.variable: Lookup(source, turn)})
            kept = self._named("kept", Comprehension(Type.SHAPE, turn, _places(source), test, turn))
            turns, place = _places(kept), Lookup(kept, turn)
            item = substituted(loop.item, {loop.variable: Lookup(source, place)})
        else:
            turns = _places(source)
            item = substituted(loop.item, {loop.variable: Lookup(source, turn)})
        start: Term = turn
        if isinstance(item, Spread):
            counts = Comprehension(Type.SHAPE, turn, turns, None, _count(item))
            earlier = Lookup(self._named("counts", counts), Slice(_NONE, turn, _NONE))
            start = Operation(Function.SUM, (earlier,))

        sweep = _Sweep(self.active, self.names)
        own = _part_for(item, cotangent, start, _plus(start, _count(item)))
        shares = sweep.run([item], [own])
        body = sweep._applied("turn", (turn,), [*shares.values()])
        by_turn = self._named("turns", Comprehension(Type.TENSORS, turn, turns, None, body))
        for number, variable in enumerate(shares):
            column: Term = by_turn
            if len(shares) > 1:
                row = self.names.fresh("shares")
                picked = Lookup(row, Constant(number))
                column = Comprehension(Type.TENSORS, row, by_turn, None, picked)
            self._pull(variable, Spread(column))

    def _applied(self, name: str, parameters: tuple[Variable, ...], results: list[Term]) -> Term:
        program = self.program(name, parameters, results)
        if len(results) == 1 and not program.statements:
            return results[0]
        return Apply(replace(program, name=self.names.fresh(name).name), parameters)

    def _share(self, terms: Collection[Term], cotangents: Term) -> None:
        """`cotangents` gives one for each of `terms`."""
        targets = tuple(self.names.fresh(_cotangent_name(term)) for term in terms)
        self.statements.append(Statement(targets, cotangents))
        for term, target in zip(terms, targets, strict=True):
            self._pull(term, target)

    def _total(self, variable: Variable) -> Term:
        match self.shares.pop(variable, [_NONE]):
            case [share] if not isinstance(share, Spread):
                return share
            case shares:
                return self._named(_cotangent_name(variable), Intrinsic(Builtin.TOTAL, (*shares,)))

    def _named(self, wish: str, value: Term) -> Variable:
        variable = self.names.fresh(wish)
        self.statements.append(Statement((variable,), value))
        return variable


def _cotangent_name(term: Term) -> str:
    name = "items" if isinstance(term, Items) else _variables_in(term)[0].name
    return f"grad_{name.lstrip('_')}"


def _variables_in(term: Term) -> list[Variable]:
    return [part for part in within(term) if isinstance(part, Variable)]


def _length(items: Term) -> Term:
    if isinstance(items, Comprehension) and not isinstance(items.item, Spread):
        items = replace(items, type=Type.SHAPE, item=Constant(0))  # Counting needs no calls.
    return Operation(Function.LENGTH, (items,))


def _places(items: Term) -> Term:
    return Operation(Function.RANGE, (_length(items),))


def _count(item: Term) -> Term:
    """How many places an item of a list takes."""
    return _length(item.items) if isinstance(item, Spread) else Constant(1)


def _plus(first: Term, second: Term) -> Term:
    match first, second:
        case Constant(int(a)), Constant(int(b)):
            return Constant(a + b)
    return second if first == Constant(0) else Operation(Function.ADD, (first, second))


def _part_for(item: Term, cotangent: Term, start: Term, stop: Term) -> Term:
    index = Slice(start, stop, _NONE) if isinstance(item, Spread) else start
    return Intrinsic(Builtin.PART, (cotangent, index))
