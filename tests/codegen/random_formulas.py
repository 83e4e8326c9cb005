"""Seeded random ops, well typed by construction.

Each template makes a value of one kind from values of the kinds in its braces. Every kind but
`rough` is computed exactly, so a result must have the very bits that NumPy gives. A rough value is
a float of at most a few dozen with a rounding error, and flows only where that error stays small.
"""

import random
import re

DTYPES = {
    "bool": ["bool"],
    "signed": ["int8", "int16", "int32", "int64"],
    "unsigned": ["uint8", "uint16", "uint32", "uint64"],
    "float": ["float16", "bfloat16", "float32", "float64"],
    "complex": ["complex64", "complex128"],
}
WORDS = {
    **{f"{kind}_dtype": dtypes for kind, dtypes in DTYPES.items()},
    "narrow_dtype": ["uint8", "uint16", "uint32"],
    "arithmetic": ["+", "-", "*", "+", "-", "*", "//", "%"],
    "bitwise": ["&", "|", "^"],
    "shift": ["<<", ">>"],
    "compare": ["<", "<=", ">", ">=", "==", "!="],
    "pairwise": ["maximum", "minimum"],
    "extreme": ["max", "min"],
    "rounding": ["floor", "ceil", "trunc", "round"],
    "bounded": ["sin", "cos", "atan", "tanh", "erf", "erfc"],
    "integer": ["{signed}", "{unsigned}"],
    "real": ["{bool}", "{signed}", "{unsigned}", "{float}", "{float}"],
    "test": ["{bool}", "{bool}", "{setting}"],
    "range": ["0", "3", "9", "gain", "gain, -2, -2", "int8({real}) % 4"],
    "small": ["{float_dtype}(int8({real}))"],  # Sums of these are exact in any order.
}


def _for_any(kind):
    """In these and the next templates, T is the kind itself."""
    templates = ["where({bool}, T, T)", "(T if {setting} else T)"]
    if kind != "complex":
        templates += ["{pairwise}(T, T)"]
    if kind in ("signed", "unsigned", "float"):
        templates += ["(T {arithmetic} T)"] * 3 + ["(T {arithmetic} {whole})", "({whole} - T)"]
        templates += ["(-T)", "abs(T)", "(T * {bool})", "(T ** 2)", "where({bool}, {whole}, T)"]
        templates += [f"{{{kind}_dtype}}({{real}})", "astype({real}, T.dtype)"]
    if kind in ("signed", "unsigned"):
        templates += ["(T {bitwise} T)", "(~T)", "(T {shift} (T % 70))", "(T ** (T % 5))"]
        templates += ["(T {shift} T)", "(T ** T)"]
    return [template.replace("T", f"{{{kind}}}") for template in templates]


ELEMENTWISE = {
    "bool": [
        *_for_any("bool"),
        *["({real} {compare} {real})", "({signed} {compare} {unsigned})"] * 2,
        *["({integer} {compare} -1)", "({float} {compare} {fraction})", "bool({real})"],
        *["({bool} {bitwise} {bool})", "({bool} and {bool})", "({bool} or not {bool})"],
        *["(~{bool})", "({whole} < {real} <= {real})", "({complex} == {complex})"],
    ],
    "signed": [*_for_any("signed"), "({signed} {arithmetic} {narrow_dtype}({real}))"],
    "unsigned": _for_any("unsigned"),
    "float": [
        *_for_any("float"),
        *["({float} / {real})", "({integer} / {integer})", "({float} {arithmetic} {integer})"],
        *[
            "({float} {arithmetic} {fraction})",
            "({fraction} / {float})",
            "({integer} * {fraction})",
        ],
        *["sqrt(abs({integer}))", "sqrt({float})", "{rounding}({float})", "({float} ** 3)"],
        *["fma({float}, {float}, {float})", "nextafter({float}, {float})"],
        *["copysign({float}, {signed})", "real({complex})", "imag({complex})"],
    ],
    "complex": [
        *_for_any("complex"),
        *["complex({float}, {float})", "({complex} + {complex})", "({complex} - {real})"],
        *["(-{complex})", "({float} + 2j)", "{complex_dtype}({real})"],
    ],
    "rough": [
        *_for_any("rough"),
        *["{bounded}({float})", "{bounded}({rough})", "atan2({float}, {float})"],
        *["exp(-abs({float}))", "log1p(minimum(abs({float}), 9))", "expm1(-abs({rough}))"],
        *["({rough} + {rough})", "({rough} * {bounded}({float}))", "(2 ** tanh({float}))"],
    ],
    # Numbers, which take the precision of what they meet.
    "whole": ["({whole} + {whole})", "({whole} * {whole})", "({whole} // 3)", "(2 ** 3)"],
    "fraction": [
        *["({fraction} * {whole})", "({whole} / {whole})", "({fraction} - {fraction})"],
        *["sqrt({whole})", "where({bool}, {fraction}, {whole})"],
    ],
    "setting": ["(not {setting})", "({setting} and {setting})", "({setting} or gain > 2)"],
}
ALONG_ROWS = {
    "bool": ["any({real})", "all({real})", "{extreme}({bool})", "{bool}[{place}]"],
    "signed": [
        *["sum({signed})", "sum({bool})", "prod({signed} | 1)", "{extreme}({signed})"],
        *["argmax({real})", "argmin({real})", "cumulative_sum({signed})", "{signed}[{place}]"],
        *["max({signed}, initial={whole})", "(int64(x[{position}]) + index())"],
    ],
    "unsigned": ["sum({unsigned})", "{extreme}({unsigned})", "cumulative_prod({unsigned} | 1)"],
    "float": [
        *["{extreme}({float})", "min({float}, initial=inf)", "{float}[{place}]", "sum({small})"],
        *["mean({small})", "mean({bool})", "cumulative_sum({small})"],
        "({float_dtype}(x - y)[{position}] + {float})",
    ],
    "complex": ["sum(complex({small}, {small}))", "{complex}[{place}]"],
    "rough": ["mean({rough})", "{extreme}({rough})", "(cumulative_sum({rough}) / count())"],
}
LEAVES = {
    "whole": ["0", "1", "2", "7", "100", "gain"],
    "fraction": ["0.1", "-2.5", "1e-3", "pi", "scale", "(0.3 if bias is None else bias)"],
    "setting": ["flag", "(bias is None)", "(extra is not None)"],
    "bool": ["mask"],
}
ROW_LEAVES = {
    "whole": ["count()", "index()"],
    "place": ["target", "(count() - 1)", "0", "argmax(x)"],  # One for each row.
    "position": ["(index() + 1)", "(count() - 1 - index())", "(index() // 2)", "int8(y)"],
    "signed": ["target"],
}
FROM_OPERAND = {
    **{kind: f"{{{kind}_dtype}}({{operand}})" for kind in DTYPES},
    "bool": "({operand} > {whole})",
    "rough": "{bounded}({float})",
}
SAMPLES = ["flag=False", "flag=True, gain=3", "flag=False, scale=-0.7, gain=-2"]


def random_ops(seed, count):
    """Entries by name. Each may call those before it."""
    chance, made = random.Random(seed), []
    for number in range(count):
        made.append(_RandomOp(f"random_{number}", chance, made))
    return {op.name: op.entry for op in made}


class _RandomOp:
    def __init__(self, name, chance, earlier):
        self.name, self.chance = name, chance
        self.kind = chance.choice(["signed", "unsigned", "float", "float"])
        self.dtypes = chance.sample(DTYPES[self.kind], 2)
        self.has_rows = chance.random() < 0.5
        self.callees = [op for op in earlier if op.is_small and op.has_rows <= self.has_rows]
        self.is_small = chance.random() < 0.3  # And so cheap to inline.

        operands = ["x", "y", "(y if extra is None else extra)", *["level"] * self.has_rows]
        self.leaves = {kind: list(leaves) for kind, leaves in LEAVES.items()}
        self.leaves |= {"operand": operands, self.kind: list(operands)}
        for kind, leaves in ROW_LEAVES.items() if self.has_rows else ():
            self.leaves.setdefault(kind, []).extend(leaves)

        self.lines, self.unused = [], {}
        kinds = [*DTYPES, self.kind, self.kind, "float", *["rough"] * (chance.random() < 0.4) * 4]
        for _ in range(0 if self.is_small else chance.randint(2, 4)):
            self._add_statement(chance.choice(kinds))
        kinds = [*self.unused, *chance.choices(kinds, k=chance.randint(1, 2))]
        self.outputs = {f"result{number}": kind for number, kind in enumerate(kinds)}
        for number, (name, kind) in enumerate(self.outputs.items()):
            reduces = self.has_rows and number == 0
            value = (
                self._fill(chance.choice(ALONG_ROWS[kind]), 2) if reduces else self._make(kind, 3)
            )
            self.lines.append(f"{name} = {f'float64({value})' if kind == 'rough' else value}")

    @property
    def entry(self):
        axis = f"axis: {self.chance.choice(['Axis', 'Axes'])} = -1, keepdims: bool = False, "
        signature = (
            f"(x, y, mask: Tensor[bool], {'target: PerRow[int64], level: PerRow, ' * self.has_rows}"
            f"extra=None, *, {axis * self.has_rows}scale: float = 1.25, gain: int = 2, "
            f"flag: bool = False, bias: float = None) -> ({', '.join(self.outputs)})"
        )
        entry = {"group": "random", "signature": signature, "dtypes": self.dtypes}
        entry |= {"formula": "\n".join(self.lines) + "\n", "doc": "A random formula."}
        if "rough" in self.outputs.values():
            entry["tolerance"] = {"absolute": 1e-4, "relative": 1e-4}
        return entry | {"samples": [self.chance.choice(SAMPLES)]}

    def _add_statement(self, kind):
        name, roll = f"v{len(self.lines)}", self.chance.random()
        if roll < 0.25 and self.callees:
            self._add_call(name, self.chance.choice(self.callees))
            return
        self.lines.append(f"{name} = {self._make(kind, 3)}")
        self._remember(name, kind)
        if roll > 0.6 and kind in ("signed", "unsigned", "float"):
            self._add_loop(name, kind)
        elif roll > 0.45:
            sides = ["if {test}:", "elif {test}:", "else:"]
            for side in self.chance.choice([sides[:1], sides[::2], sides]):
                self.lines += [self._fill(side, 1), self._fill(f"  {name} = {{{kind}}}", 2)]

    def _add_loop(self, name, kind):
        counter = "uint8(turn)" if kind == "unsigned" else "turn"  # It might be negative.
        body = [f"{name} {{arithmetic}}= {{{kind}}} + {counter}"]
        if self.chance.random() < 0.6:
            body.insert(self.chance.randint(0, 1), "if {test}: break")
        lines = ["for turn in range({range}):", *(f"  {line}" for line in body)]
        self.lines += [self._fill(line, 1) for line in lines]

    def _add_call(self, name, callee):
        dtype = self.chance.choice(callee.dtypes)
        arguments = [f"{dtype}({{real}})", f"{dtype}({{real}})", "{bool}"]
        arguments += ["{place}", f"{dtype}(level)"] * callee.has_rows
        options = [f"extra={dtype}({{real}})", "bias=bias", "bias=0.5", "flag=flag", "gain=7"]
        arguments.append(self.chance.choice(options))
        names = {f"{name}_{i}": kind for i, kind in enumerate(callee.outputs.values())}
        call = self._fill(f"{callee.name}({', '.join(arguments)})", 1)
        self.lines.append(f"{', '.join(names)} = {call}")
        for local, kind in names.items():
            self._remember(local, kind)

    def _remember(self, name, kind):
        self.leaves.setdefault(kind, []).extend([name] * 2)
        self.unused[kind] = name

    def _make(self, kind, depth):
        if kind in WORDS:
            return self._fill(self.chance.choice(WORDS[kind]), depth + 1)
        if kind in self.unused and depth < 3:
            return self.unused.pop(kind)
        eagerness = 0.9 if kind in FROM_OPERAND else 0.3
        if kind in ELEMENTWISE and depth > 0 and self.chance.random() < eagerness:
            reduces = self.has_rows and kind in ALONG_ROWS and self.chance.random() < 0.3
            return self._fill(
                self.chance.choice((ALONG_ROWS if reduces else ELEMENTWISE)[kind]), depth
            )
        if kind in self.leaves and (kind != "bool" or self.chance.random() < 0.6):
            return self.chance.choice(self.leaves[kind])
        return self._fill(FROM_OPERAND[kind], 0)

    def _fill(self, template, depth):
        return re.sub(r"\{(\w+)\}", lambda hole: self._make(hole[1], depth - 1), template)
