"""Seeded random indexed ops, valid by construction.

An op is one of a few structures, filled in with random expressions. Choices are dealt from shuffled
decks, so that a few dozen ops have every one of them. Values stay finite and of moderate size.
"""

import random
from dataclasses import dataclass

AXES = ["N", "M", "K"]
STRUCTURES = [
    *["stencil", "reduction", "strided", "split", "declared", "scalar", "ragged", "search"],
    *["forward", "backward", "mutual", "scatter", "scatter_extreme", "reduction"],
]
REDUCTIONS = ["sum", "sum", "prod", "mean", "max", "min", "logsumexp"]
CLAUSES = ["whole", "triangle", "tuple", "filtered", "stepped", "reversed", "nested", "counted"]
SUBSCRIPTS = [*["own"] * 5, "mirrored", "halved", "padded", "clipped", "wrapped", "end", "gathered"]
COMBINATIONS = [
    *["({} + {})", "({} - {})", "({} * {})", "({} * {})", "maximum({}, {})", "tanh({})"],
    *["({} / (2 + sin({})))", "silu({})", "abs({})", "(rate * {})", "choice", "choice"],
]


@dataclass(frozen=True)
class Index:
    """A name in a formula, which lies in `range(axis)` if it has an axis."""

    name: str
    axis: str = ""


class Dealer:
    def __init__(self, seed):
        self.random, self.decks = random.Random(seed), {}

    def deal(self, cards):
        deck = self.decks.setdefault(tuple(cards), [])
        if not deck:
            deck += self.random.sample(cards, len(cards))
        return deck.pop()


class RandomOp:
    def __init__(self, dealer):
        self.deal, self.random = dealer.deal, dealer.random
        self.is_batched = self.deal([True, True, False])
        self.parameters = {"x": f"[{self.batch}N, M]"}
        self.readable = {"x": ["N", "M"]}  # The axes of each floating tensor.
        self.lines, self.outputs = [], []
        self.loop_count = 0
        self.i, self.j = Index("i", "N"), Index("j", "M")

    @property
    def batch(self):
        return "..., " * self.is_batched

    def entry(self, structure):
        getattr(self, structure)()
        formula = "\n".join(self.lines) + "\n"
        parameters = [f"{name}: {shape}" for name, shape in self.parameters.items()]
        parameters += ["*, rate: float = 0.75"] * ("rate" in formula)
        outputs = self.outputs[0] if len(self.outputs) == 1 else f"({', '.join(self.outputs)})"
        return {
            "signature": f"({', '.join(parameters)}) -> {outputs}",
            "dtypes": ["float64"],
            "formula": formula,
            "doc": "A random op.",
        }

    def output(self, name, *axes):
        shape = ", ".join(["..."] * self.is_batched + list(axes))
        self.outputs.append(f"{name}[{shape}]" if shape else name)

    def operand(self, axes, dtype=""):
        """A new one, which the batch may share."""
        name = f"{'ids' if dtype else 'w'}{len(self.parameters)}"
        batch = self.batch * self.deal([True, False])
        self.parameters[name] = f"{dtype}[{batch}{', '.join(axes)}]"
        if not dtype:
            self.readable[name] = axes
        return name

    def axis(self):
        """One whose length an operand fixes."""
        axis = self.random.choice(AXES)
        if not any(axis in axes for axes in self.readable.values()):
            self.operand([axis])
        return axis

    # Expressions.

    def subscript(self, axis, indices, guards):
        along = [index for index in indices if index.axis == axis]
        index = self.random.choice(indices[-2:])
        shift = self.random.choice(["- 2", "- 1", "+ 1", f"+ {indices[0].name}"])
        kind = self.deal(SUBSCRIPTS)
        if along and kind in ("own", "mirrored", "halved"):
            own = along[-1].name
            return {"own": own, "mirrored": f"{axis} - 1 - {own}", "halved": f"{own} // 2"}[kind]
        if kind == "end":
            return self.deal(["0", "-1"])
        if kind == "gathered" and index.axis:
            return f"{self.operand([index.axis], 'int64')}[{index.name}]"
        if kind == "clipped":
            return f"clip({index.name} {shift}, 0, {axis} - 1)"
        if kind == "wrapped":
            return f"({self.deal(['', '2 * '])}{index.name} {shift}) % {axis}"
        guards.append(f"0 <= {index.name} {shift} < {axis}")
        return f"{index.name} {shift}"

    def read(self, indices, name=None):
        own_axes = [index.axis for index in indices if index.axis]
        if name is None and own_axes and len(self.readable) < 3 and self.deal([True, False]):
            name = self.operand(own_axes[-self.deal([1, 2]) :])
        name, guards = name or self.random.choice(list(self.readable)), []
        subscripts = [self.subscript(axis, indices, guards) for axis in self.readable[name]]
        element = f"{name}[{', '.join(subscripts)}]"
        padding = self.deal(["0", "0.5"])
        if guards and len(element) % 2:
            return f"({padding} if not ({' and '.join(guards)}) else {element})"
        return f"({element} if {' and '.join(guards)} else {padding})" if guards else element

    def expression(self, indices, depth):
        if depth == 0:
            return self.read(indices)
        template = self.deal(COMBINATIONS)
        if template == "choice":
            by_place = f"({indices[0].name} + {indices[-1].name}) % 3 != 1"
            test = by_place if self.deal([True, False]) else f"{self.read(indices)} > 0.25"
            template = self.deal([f"({{}} if {test} else {{}})", f"where({test}, {{}}, {{}})"])
        depths = [depth - 1, self.random.randrange(depth)][: template.count("{}")]
        return template.format(*(self.expression(indices, each) for each in depths))

    def clauses(self, indices):
        """Their text, their names, and whether they may yield nothing though no axis is empty."""
        self.loop_count += 1
        k, axis, outer = f"k{self.loop_count}", self.axis(), self.random.choice(indices[:2])
        match self.deal(CLAUSES):
            case "triangle":
                return f"for {k} in range({outer.name} + 1)", [Index(k, outer.axis)], False
            case "tuple":
                return f"for {k} in (-1, 0, 2)", [Index(k)], False
            case "filtered":
                test = self.deal([f"{k} != {outer.name}", f"x[0, {k} % M] > 0"])
                return f"for {k} in range({axis}) if {test}", [Index(k, axis)], True
            case "stepped":
                return f"for {k} in range(1, {axis}, 2)", [Index(k, axis)], True
            case "reversed":
                return f"for {k} in range({axis} - 1, -1, -1)", [Index(k, axis)], False
            case "nested":
                text = f"for {k} in range({axis}) for {k}b in range({k}, minimum({k} + 2, {axis}))"
                return text, [Index(k, axis), Index(f"{k}b", axis)], False
            case "counted":
                counts = self.operand([outer.axis], "int64")
                return f"for {k} in range({counts}[{outer.name}])", [Index(k)], True
        return f"for {k} in range({axis})", [Index(k, axis)], False

    def reduced(self, indices, nesting=0):
        clauses, own, may_be_empty = self.clauses(indices)
        inner = [*indices, *own]
        term = self.expression(inner, 0 if nesting else 1)
        if nesting:
            term = f"{term} * {self.reduced(inner, nesting - 1)}"
        name = self.deal(REDUCTIONS)
        if may_be_empty and name in ("max", "min"):
            return f"{name}(({term} {clauses}), initial=0.25)"
        if name == "prod":
            return f"prod(1 + tanh({term}) / 8 {clauses})"
        return f"{'sum' if may_be_empty else name}({term} {clauses})"

    # Structures.

    def define_y(self, value):
        self.output("y", "N", "M")
        self.lines.append(f"y[i, j] = {value}")

    def stencil(self):
        p, q = Index("p"), Index("q")
        self.lines.append(f"near[p, q] = {self.expression([p, q], 1)}")
        self.define_y(f"near[i - 1, j] - near[i, j + 1] * {self.expression([self.i, self.j], 2)}")

    def reduction(self):
        self.define_y(self.reduced([self.i, self.j], self.deal([0, 1])))

    def strided(self):
        stride = self.deal([2, 3])
        self.output("y", "N", f"(M - 2) // {stride} + 1")
        term = f"x[i, {stride} * j + k] * {self.read([self.i, Index('j'), Index('k')])}"
        self.lines.append(f"y[i, j] = {self.deal(REDUCTIONS)}({term} for k in range(2))")

    def split(self):
        self.parameters["pairs"] = f"[{self.batch}N, {self.deal(['(2, M)', '(M, 2)'])}]"
        halves_first = "(2" in self.parameters["pairs"]
        self.output("y", "N", "(M, 2)" if halves_first else "(2, M)")
        for half in (0, 1):
            own, other = f"j, {half}", f"{1 - half}, j"
            if not halves_first:
                own, other = f"{half}, j", f"j, {1 - half}"
            value = f"pairs[i, {other}] * {self.expression([self.i, self.j], 1)}"
            self.lines.append(f"y[i, {own}] = {value}")

    def declared(self):
        kept = self.deal([self.i, self.j])
        self.lines += [f"kept: [{kept.axis}]", f"kept[{kept.name}] = {self.reduced([kept])}"]
        self.readable["kept"] = [kept.axis]
        both = [self.i, self.j]
        self.define_y(f"{self.read(both, 'kept')} * {self.expression(both, 1)}")

    def scalar(self):
        term = self.expression([self.i, self.j], 1)
        loops = "for i in range(N) for j in range(M)"
        self.lines.append(f"level = {self.deal(REDUCTIONS[3:])}({term} {loops})")
        self.define_y(f"level * {self.read([self.i, self.j])}")
        if self.is_batched:
            self.output("total")
            self.lines.append(f"total = level + sum(tanh(y[i, j]) {loops})")

    def ragged(self):
        offsets = self.operand(["E"], "int64")
        self.output("y", "E - 1", "M")
        term = f"x[k, j] * {self.expression([self.j, Index('k', 'N')], 1)}"
        loop = f"for k in range({offsets}[b], {offsets}[b + 1])"
        self.lines.append(f"y[b, j] = {self.deal(['sum', 'max', 'logsumexp'])}({term} {loop})")

    def search(self):
        self.output("which", "N")
        self.lines.append(
            f"which[i] = {self.deal(['argmax', 'argmin'])}(x[i, k] for k in range(M))"
        )
        test = f"{self.deal(['any', 'all'])}(x[k, j] > 0 for k in range(i))"
        self.define_y(f"x[i, which[i]] * ({self.expression([self.i, self.j], 1)} if {test} else 2)")

    def earlier(self, name, along, sign):
        """An element of `name` from a step that is already made, or else a starting value."""
        across, guards = self.j if along == self.i else self.i, []
        step = f"{along.name} {sign} {self.deal([1, 1, 2])}"
        free = self.subscript(across.axis, [across], guards)
        element = f"{name}[{step}, {free}]" if along == self.i else f"{name}[{free}, {step}]"
        guards.append(f"{step} >= 0" if sign == "-" else f"{step} < {along.axis}")
        return f"({element} if {' and '.join(guards)} else {self.deal(['0', 'x[i, j]'])})"

    def step(self, before):
        both = [self.i, self.j]
        return f"{before} * tanh({self.read(both)}) + {self.expression(both, 1)}"

    def recurrence(self, sign):
        along = self.deal([self.i, self.j])
        if self.deal([True, False]):
            return self.define_y(self.step(self.earlier("y", along, sign)))
        self.lines += ["h: [N, M]", f"h[i, j] = {self.step(self.earlier('h', along, sign))}"]
        self.output("y", "N")
        self.lines.append("y[i] = sum(h[i, j] * x[i, j] for j in range(M))")

    def forward(self):
        self.recurrence("-")

    def backward(self):
        self.recurrence("+")

    def mutual(self):
        along, sign = self.deal([self.i, self.j]), self.deal(["-", "+"])
        self.lines += ["h: [N, M]", f"h[i, j] = {self.step(self.earlier('y', along, sign))}"]
        self.define_y(f"tanh(h[i, j]) + {self.earlier('h', along, sign)} / 4")

    def updates(self, template):
        e = Index("e", "E")
        place = f"{self.operand(['E'], 'int64')}[e]"
        kept = self.deal([self.i, self.j])
        target = f"y[i, {place}]" if kept == self.i else f"y[{place}, j]"
        value = f"{self.operand(['E'])}[e] * {self.expression([kept, e], 1)}"
        self.lines += ["for e in range(E):", "    " + template.format(target=target, value=value)]

    def scatter(self):
        if self.deal([True, False]):
            self.define_y(self.read([self.i, self.j]))
        else:
            self.output("y", "N", "M")
        self.updates("{target} += {value}")

    def scatter_extreme(self):
        self.define_y(self.read([self.i, self.j]))
        self.updates(f"{{target}} = {self.deal(['maximum', 'minimum'])}({{target}}, {{value}})")


def random_ops(seed, count):
    """Entries by name. The same seed gives the same ones."""
    dealer, entries = Dealer(seed), {}
    for number in range(count):
        structure = STRUCTURES[number % len(STRUCTURES)]
        entries[f"{structure}_{number}"] = RandomOp(dealer).entry(structure)
    return entries
