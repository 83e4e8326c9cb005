"""What is known of the integers at a place in a formula, and so which reads need no check."""

from collections.abc import Iterable, Iterator, Sequence

from ..graph import Action, Node, walk
from .equations import Equation, Role, System
from .positions import Linear, Positions, is_tame, literal_of
from .space import tested_inputs

# Past these a proof is given up, which costs only a check at run time.
_MOST_CASES = 4
_MOST_FORMS = 200

_Case = list[Linear]


class Facts:
    """Each of its forms is at least 0."""

    def __init__(self, system: System, parent: "Facts | None" = None, *forms: Linear) -> None:
        self.system = system
        self.space = system.space
        self.linear = system.space.positions.linear
        if parent is None:
            arguments = system.of_role(Role.INPUT, Role.OUTPUT)
            forms = tuple(self.linear(length) for tensor in arguments for length in tensor.shape)
        self.root: Facts = parent.root if parent else self
        self.forms: tuple[Linear, ...] = tuple(
            dict.fromkeys((*(parent.forms if parent else ()), *forms))
        )
        self.simplest: dict[Node, Node] = {}  # Kept here for simplify.py.
        self._children: dict[tuple[Linear, ...], Facts] = {}
        self._proved: dict[Linear, bool] = {}
        self._safe: dict[Node, bool] = {}

    def within(self, *counters: Node) -> "Facts":
        return self.with_forms(f for c in counters for f in _range_of(self.space.positions, c))

    def assuming(self, test: Node, outcome: bool = True) -> "Facts":
        parts = self.space.conjuncts(test, outcome)
        return self.with_forms(f for part in parts for f in self.space.positions.inequalities(part))

    def of(self, equation: Equation) -> "Facts":
        return self.within(*equation.counters).assuming(equation.condition)

    def with_forms(self, forms: Iterable[Linear]) -> "Facts":
        new = tuple(form for form in forms if form not in self.forms)
        if new and new not in self._children:
            self._children[new] = Facts(self.system, self, *new)
        return self._children[new] if new else self

    def proves(self, goal: Linear) -> bool:
        """That it is at least 0."""
        if not goal.terms:
            return goal.constant >= 0
        if goal not in self._proved:
            forms, choices = _related(self.space.positions, goal * -1 - 1, self.forms)
            self._proved[goal] = _is_impossible(forms, choices[:_MOST_CASES])
        return self._proved[goal]

    def is_inside(self, position: Node, length: Node) -> bool:
        form = self.linear(position)
        return self.proves(form) and self.proves(self.linear(length) - form - 1)

    def doubtful(self, tensor: str, subscripts: Sequence[Node]) -> list[tuple[Node, Node]]:
        """Each subscript that may be out of range, with its length."""
        pairs = zip(subscripts, self.system.tensors[tensor].shape, strict=True)
        return [pair for pair in pairs if not self.is_inside(*pair)]

    def is_safe(self, root: Node) -> bool:
        """Whether computing it here raises nothing."""
        safe = self._safe

        def is_leaf(node: Node) -> bool:
            return node in safe or self.root._safe.get(node) or self.learns_in(node)

        if root not in safe and self.root is not self and self.root.is_safe(root):
            return True
        for node in () if root in safe else walk([root], is_leaf):
            if node not in safe:
                safe[node] = self.root._safe.get(node) or self._is_safe(node)
        return safe[root]

    def _is_safe(self, node: Node) -> bool:
        if node.action in (Action.COUNTER, Action.GUARD):
            return node.action is Action.COUNTER
        if node.action is Action.TOTAL:
            term, counter = node.inputs
            # A range from data could be so long that its loop never ends.
            return is_tame(counter) and self.within(counter).is_safe(term)
        if tested := tested_inputs(node):
            sides = (self.assuming(*test).is_safe(side) for side, test in tested)
            return self.is_safe(node.inputs[0]) and all(sides)
        if node.action is Action.READ and self.doubtful(node.label, node.inputs):
            return False
        return all(self.is_safe(source) for source in node.inputs)

    def learns_in(self, node: Node) -> bool:
        """Whether some input of the node is computed where more is known, or elsewhere."""
        if node.action in (Action.TOTAL, Action.COUNTER):
            return True
        return any(self.assuming(*test) is not self for _, test in tested_inputs(node))


def _range_of(positions: Positions, counter: Node) -> _Case:
    own, low, high = map(positions.linear, (counter, *counter.inputs))
    return [own - low, high - own - 1]


def _cases_of(positions: Positions, atom: Node) -> list[_Case]:
    """One of these holds of it, by its nature."""
    if atom.action is Action.COUNTER:
        return [_range_of(positions, atom)]
    if atom.action not in (Action.POSITION, Action.APPLY):
        return []
    own, *inputs = map(positions.linear, (atom, *atom.inputs))
    match atom.label, inputs:
        case "minimum", [first, second]:
            return [[first - own, second - own, own - side] for side in inputs]
        case "maximum", [first, second]:
            return [[own - first, own - second, side - own] for side in inputs]
        case "abs", [first] if atom.action is Action.POSITION:
            return [[own, own - side, side - own] for side in (first, first * -1)]
        case "remainder", [_, second]:
            return [[second * -1], [own, second - own - 1]]
        case "floor_divide", [first, _] if (divisor := literal_of(atom.inputs[1]) or 0) > 0:
            return [[first - own * divisor, own * divisor - first + (divisor - 1)]]
    return []


def _related(
    positions: Positions, first: Linear, others: Sequence[Linear]
) -> tuple[_Case, list[list[_Case]]]:
    """`first` with all that bears on it, and the choices that come with their atoms."""
    forms, choices = [first], []
    atoms, seen = list(first.terms), set()
    while atoms:
        if (atom := atoms.pop(0)) in seen:
            continue
        seen.add(atom)
        cases = _cases_of(positions, atom)
        new = [form for form in others if atom in form.terms]
        forms += new + (cases[0] if len(cases) == 1 else [])
        choices += [cases] * (len(cases) > 1)
        atoms += [a for case in (new, *cases) for form in case for a in form.terms]
    return forms, choices


def _is_impossible(forms: _Case, choices: Sequence[list[_Case]]) -> bool:
    if _contradict(forms):
        return True
    return bool(choices) and all(_is_impossible(forms + case, choices[1:]) for case in choices[0])


def _contradict(forms: _Case) -> bool:
    """Fourier-Motzkin elimination."""
    while len(forms := list(dict.fromkeys(form.reduced() for form in forms))) < _MOST_FORMS:
        if any(not form.terms and form.constant < 0 for form in forms):
            return True
        signs: dict[Node, list[int]] = {}
        for form in forms:
            for atom, factor in form.terms.items():
                signs.setdefault(atom, [0, 0])[factor > 0] += 1
        if not signs:
            break
        forms = list(_without(min(signs, key=lambda a: signs[a][0] * signs[a][1]), forms))
    return False


def _without(atom: Node, forms: _Case) -> Iterator[Linear]:
    uppers = [form for form in forms if form.terms.get(atom, 0) < 0]
    for form in forms:
        if atom not in form.terms:
            yield form
        elif form.terms[atom] > 0:
            yield from (form * -upper.terms[atom] + upper * form.terms[atom] for upper in uppers)
