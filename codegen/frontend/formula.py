"""Types a formula's expressions for one dtype, and says where their mistakes are."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce

from ..ir import dtypes
from ..ir.dtypes import BOOL, DType, Kind
from ..ir.graph import Node
from ..ir.primitives import CONSTANTS, DRAWS, PAIRWISE, PRIMITIVES, REDUCTIONS, Total
from ..ir.signature import AXIS_TYPES, Parameter, Type
from ..ir.values import Maybe, Meaning, MisuseError, Number, Seed, Typed, Value, Word, common_dtype
from ..limits import MAX_EXPRESSIONS
from ..problems import AlreadyReportedError, Report, map_all, unknown
from ..spec.entries import Entry
from ..spec.operators import BY_SYNTAX, Operator, split_operation
from ..spec.signatures import bind
from . import hints
from .growth import too_many_expressions
from .guards import shown_given
from .inlining import Frame, Scope, inline

_BUILT_IN = ("astype", "count", "index", "rare", "stop_gradient")


class ExpressionTyper:
    def __init__(self, frame: Frame, scope: Scope) -> None:
        self.frame = frame
        self.typing = frame.typing
        self.builder = frame.typing.builder
        self.graph = self.builder.graph
        self.entry = frame.entry
        self.dtype = frame.dtype
        self.definition = frame.definition
        self.error = frame.definition.source.error
        self.scope = scope
        self.broken: set[str] = set()  # Names whose assignment had a mistake.
        self.unsure: dict[str, str] = {}  # Those that only some paths assign, each with a message.

    def _spend(self) -> None:
        self.typing.expressions += 1
        if self.typing.expressions > MAX_EXPRESSIONS and (entry := self.frame.chain[0].entry):
            raise too_many_expressions(entry)

    def value(self, node: ast.expr) -> Value:
        return self._as_value(self._evaluate(node), node)

    def _as_value(self, meaning: Meaning, node: ast.expr) -> Value:
        if isinstance(meaning, Typed | Number):
            return meaning
        written = ast.unparse(node)
        if isinstance(meaning, tuple):
            raise self.error(node, f"`{written}` is several values; unpack them with `a, b = ...`")
        if isinstance(meaning, Seed):
            raise self.error(node, f"`{written}` is a seed; draw with it, as in uniform({written})")
        if isinstance(meaning, Word):
            raise self.error(node, f"`{written}` is a word; test it, as in `mode == 'mean'`")
        if isinstance(node, ast.Constant):
            raise self.error(node, "None is not a value; test for it with `is None`")
        guard = f"; write `... if {written} is None else ...`" if meaning else ""
        raise self.error(node, f"`{written}` may be None here{guard}")

    def _evaluate(self, node: ast.expr) -> Meaning:
        self._spend()
        try:
            return self._dispatch(node)
        except MisuseError as misuse:
            raise self.error(node, str(misuse)) from None

    def _dispatch(self, node: ast.expr) -> Meaning:
        match node:
            case ast.Name():  # The commonest first, and without subpatterns, which are slow.
                return self._look_up(node.id, node)
            case ast.Call() if isinstance(node.func, ast.Name):
                return self._call(node.func.id, node)
            case ast.BinOp() if (operator := BY_SYNTAX[type(node.op)]).primitive:
                return self._operate(operator, map_all(self.value, [node.left, node.right]), node)
            case ast.Constant(None):
                return None
            case ast.Constant(str(word)):
                return Word({word: self._truth_of(True)})
            case ast.Constant(int() | float() | complex() as number):
                return self._literal(number, node)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return self._literal(-number, node)
            case ast.Tuple(items):
                return tuple(map_all(self.value, items))
            case ast.Subscript(value, position) if not isinstance(position, ast.Slice | ast.Tuple):
                row, at = map_all(self.value, [value, position])
                return self.builder.pick(self.builder.settle(row, self.dtype), at)
            case ast.IfExp():
                return self._choose(node)
            case ast.Compare(subject, [ast.Is() | ast.IsNot() as test], [ast.Constant(None)]):
                given = self._is_given(self._evaluate(subject))
                return given if isinstance(test, ast.IsNot) else self._negate(given)
            case ast.Compare(
                left, [ast.Eq() | ast.In() | ast.NotEq() | ast.NotIn() as how], [right]
            ) if words := _words_in(right) or _words_in(left):
                holds = self._is_among(left if _words_in(right) else right, words)
                return holds if isinstance(how, ast.Eq | ast.In) else self._negate(holds)
            case ast.Compare(first, [_, _, *_] as tests, others):
                pairs = zip([first, *others], tests, others, strict=False)
                links = [ast.Compare(left, [test], [right]) for left, test, right in pairs]
                return self._connect(ast.And(), [ast.copy_location(link, node) for link in links])
            case ast.BoolOp(connective, parts):
                return self._connect(connective, parts)
            case ast.UnaryOp(ast.Not(), operand):
                return self._negate(self._truth(operand))
            case ast.Attribute(_, "real" | "imag" as part):
                raise MisuseError(f"write `{part}(z)` for a part of a complex value")
        if operation := split_operation(node):
            operator, operands = operation
            return self._operate(operator, map_all(self.value, operands), node)
        cause = f"`{ast.unparse(node)}` is not part of the formula language"
        raise MisuseError(cause + hints.hint_for(node))

    def _literal(self, number: complex, node: ast.AST) -> Number:
        if isinstance(number, int) and not -(2**63) <= number < 2**64:
            raise self.error(node, "this integer needs more than 64 bits; write it as a float")

        def in_dtype(dtype: DType) -> Node:
            try:
                return self.builder.numbers.constant(number, dtype)
            except MisuseError as misuse:
                raise self.error(node, str(misuse)) from None

        return replace(self.builder.literal(number), in_dtype=in_dtype)

    def _look_up(self, name: str, node: ast.expr) -> Meaning:
        if name in self.broken:
            raise AlreadyReportedError
        if name in self.scope:
            meaning = self.scope[name]
            return self._drawn_here(meaning, name, node) if isinstance(meaning, Seed) else meaning
        if name in self.unsure:
            raise MisuseError(self.unsure[name])
        if name in CONSTANTS:
            return self._literal(CONSTANTS[name], node)
        if self.entry and (parameter := self.entry.signature.named(name)):
            raise MisuseError(f"'{name}: {parameter.type}' is not a value in a formula")
        raise MisuseError(unknown("name", name, [*self.scope, *CONSTANTS]))

    def _drawn_here(self, seed: Seed, name: str, node: ast.expr) -> Seed:
        """Each mention of a seed is a stream of its own, and so is each turn of a loop."""
        mentions: list[ast.expr] = [each for each in self.definition.mentions if each.id == name]
        place = mentions.index(node)
        steps = [self.builder.numbers.constant(place, dtypes.INT64), *seed.turns]
        return Seed(reduce(self.builder.random_bits, steps, seed.key), seed.position)

    def _operate(self, operator: Operator, values: list[Value], node: ast.expr) -> Meaning:
        name = operator.primitive
        match values:
            case [Number(literal=base), Number(literal=power)] if name == "pow":
                if isinstance(base, int | float) and isinstance(power, int):
                    return self._literal(_literal_power(base, power), node)
        dtype = self.builder.dtype_for(name, values)
        # The op would take bools as NumPy does, but in a formula `a + b` is mostly meant to count.
        if dtype not in PRIMITIVES[name].takes and dtype is not BOOL:
            owner = self.frame.library.owner_of(operator)
            if (
                owner
                and owner.formula
                and owner is not self.entry
                and dtype in (owner.dtypes or ())
            ):
                given: Scope = dict(zip(owner.signature.names, values, strict=True))
                return inline(self.frame, owner, given)
        ordered = values[::-1] if operator.swaps_operands else values
        return self.builder.apply(name, *ordered, written=f"`{operator.symbol}`")

    # Conditions

    def _is_given(self, meaning: Meaning) -> Value:
        if isinstance(meaning, Maybe):
            return self.builder.numbers.of(meaning.is_given)
        if isinstance(meaning, Seed):
            raise MisuseError("a seed is never None here, since the call has replaced that")
        return self._truth_of(meaning is not None)

    def _truth_of(self, truth: bool) -> Value:
        return replace(self.builder.literal(truth), stands_alone=True)

    def _is_among(self, subject: ast.expr, words: list[str]) -> Value:
        word = self._evaluate(subject)
        if not isinstance(word, Word):
            raise MisuseError("only a parameter such as `mode: Literal['a', 'b']` holds a word")
        if word.choices and (other := next((w for w in words if w not in word.choices), None)):
            raise MisuseError(unknown(ast.unparse(subject), other, word.choices))
        tests = [test for each, test in word.tests.items() if each in words]
        if len(tests) in (0, len(word.tests)):
            return self._truth_of(bool(tests))
        return reduce(partial(self.builder.apply, "bitwise_or"), tests)

    def _condition(self, node: ast.expr) -> Value:
        """As in Python, anything but 0 holds."""
        value = self.value(node)
        if isinstance(value, Number) and value.literal is not None:
            return self._truth_of(bool(value.literal))
        return self.builder.cast(value, BOOL)

    def _truth(self, node: ast.expr) -> Value:
        value = self.value(node)
        if value.kind != Kind.BOOL:
            raise self.error(node, f"`{ast.unparse(node)}` is not bool; compare it, or use bool()")
        return value

    def _negate(self, truth: Value) -> Value:
        if isinstance(truth, Number) and truth.literal is not None:
            return self._truth_of(not truth.literal)
        return self.builder.apply("bitwise_invert", truth)

    def _connect(self, connective: ast.boolop, parts: Sequence[ast.expr]) -> Value:
        """`and` or `or`. As in Python, a part can rely on those before it."""
        goes_on = isinstance(connective, ast.And)
        first = self._truth(parts[0])
        is_known = isinstance(first, Number) and first.literal is not None
        if len(parts) == 1 or (isinstance(first, Number) and first.literal is (not goes_on)):
            return first
        with self.scoped(self.given_by(parts[0], goes_on)):
            rest = self._connect(connective, parts[1:])
        name = BY_SYNTAX[ast.BitAnd if goes_on else ast.BitOr].primitive
        return rest if is_known else self.builder.apply(name, first, rest)

    def _choose(self, choice: ast.IfExp) -> Value:
        def branch(taken: bool) -> Value:
            with self.scoped(self.given_by(choice.test, taken)):
                return self.value(choice.body if taken else choice.orelse)

        test = self._condition(choice.test)
        if isinstance(test, Number):
            return branch(bool(test.literal))
        return self.builder.apply("where", test, *map_all(branch, [True, False]))

    def given_by(self, test: ast.expr, outcome: bool) -> Scope:
        """The scope in which the optional parameters that this outcome shows given can be read."""
        return (
            self.scope
            | self._words_left(test, outcome)
            | {
                name: meaning.value
                for name in shown_given(test, outcome)
                if isinstance(meaning := self.scope.get(name), Maybe)
            }
        )

    def _words_left(self, test: ast.expr, outcome: bool) -> Scope:
        """So that an `elif` for the last of a Literal's words needs no `else`."""
        match test:
            case ast.Compare(ast.Name(name), [how], [right]) if words := _words_in(right):
                if isinstance(word := self.scope.get(name), Word):
                    is_among = isinstance(how, ast.Eq | ast.In) == outcome
                    tests = {w: t for w, t in word.tests.items() if (w in words) == is_among}
                    return {name: replace(word, tests=tests)}
        return {}

    @contextmanager
    def scoped(self, scope: Scope) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = outer

    # Calls

    def _call(self, name: str, call: ast.Call) -> Meaning:
        library = self.frame.library
        # Inside a pack's op, its own name means opweave's op.
        is_own = self.entry is not None and name == self.entry.name
        entries: Mapping[str, Entry | None] = (library.parent or {}) if is_own else library
        if name in dtypes.BY_NAME:
            return self.builder.cast(self._arguments(call, "value")[0], dtypes.BY_NAME[name])
        if name == "astype":
            value, dtype = _positional(call, "value, dtype")
            return self.builder.cast(self.value(value), self._dtype_named(dtype))
        is_op = name in entries
        if name in PAIRWISE and not (is_op and self._fits(entries[name], call)):
            return self._extreme(name, call)
        if is_op:
            return self._call_op(entries[name], call)
        if name in DRAWS:
            return self.builder.draw(name, self._stream(call), self.dtype)
        if name == "stop_gradient":
            return self.builder.as_constant(*self._arguments(call, "value"))
        if name in PRIMITIVES:
            return self._call_primitive(name, self._arguments(call, PRIMITIVES[name].parameters))
        if name in REDUCTIONS:
            return self._reduce(name, *self._arguments(call, "value"))
        if name == "rare":
            return self.builder.rare(*self._arguments(call, "test"))
        if name in ("count", "index"):
            _positional(call, "")
            return self.builder.length() if name == "count" else self.builder.index()
        if name in self.typing.functions:
            return self.typing.functions[name](*map_all(self.value, call.args))
        if is_own:
            return self._call_op(self.entry, call)
        values = {*self.scope, *self.broken, *(self.entry.signature.names if self.entry else ())}
        if hint := hints.FUNCTIONS.get(name) or hints.dotted_call(name, library.namespaces, values):
            raise MisuseError(f"unknown function '{name}'; {hint}")

        known = [*library, *dtypes.BY_NAME, *PRIMITIVES, *REDUCTIONS, *_BUILT_IN]
        report = Report()
        with report.collecting():
            raise self.error(call, unknown("function", name, known))
        with report.collecting():
            map_all(self._evaluate, call.args)
        raise report.error()

    def _stream(self, call: ast.Call) -> Seed:
        if len(call.args) != 2:
            return self._seed(*_positional(call, "seed"))
        key, position = self._arguments(call, "key, position")
        if key.kind != Kind.INTEGER or position.kind != Kind.INTEGER:
            raise MisuseError("a draw takes a seed, or a key and a position that are integers")
        cast = self.builder.cast
        return Seed(cast(key, dtypes.UINT64).node, cast(position, dtypes.INT64).node)

    def _seed(self, node: ast.expr) -> Seed:
        if not isinstance(seed := self._evaluate(node), Seed):
            raise self.error(node, "this must be a parameter that is written `seed: Seed`")
        return seed

    def _word(self, node: ast.expr, parameter: Parameter) -> Word:
        if not isinstance(word := self._evaluate(node), Word):
            raise self.error(
                node, f"'{parameter.name}' takes a word, as in {parameter.choices[0]!r}"
            )
        if other := next((each for each in word.tests if each not in parameter.choices), None):
            raise self.error(node, unknown(parameter.name, other, parameter.choices))
        return replace(word, choices=parameter.choices)

    def _call_primitive(self, name: str, values: list[Value]) -> Meaning:
        entry, takes = self.entry, PRIMITIVES[name].takes
        is_own = entry and name == entry.name and len(values) == len(entry.signature.parameters)
        if entry and is_own and self.builder.dtype_for(name, values) not in takes:
            return inline(self.frame, entry, dict(zip(entry.signature.names, values, strict=True)))
        return self.builder.apply(name, *values)

    def _arguments(self, call: ast.Call, parameters: str) -> list[Value]:
        return map_all(self.value, _positional(call, parameters))

    def _dtype_named(self, node: ast.expr) -> DType:
        match node:
            case ast.Name("dtype"):
                return self.dtype
            case ast.Name(name) if name in dtypes.BY_NAME:
                return dtypes.BY_NAME[name]
            case ast.Attribute(value, "dtype"):
                return self._own_dtype(self.value(value))
        raise self.error(node, unknown("dtype", ast.unparse(node), dtypes.BY_NAME))

    def _own_dtype(self, value: Value) -> DType:
        if isinstance(value, Number) or value.origin is None:
            return common_dtype([value])
        if value.origin.operand is not None:
            self.builder.dtypes_read.add(value.origin.operand)
        return value.origin.dtype

    @staticmethod
    def _fits(op: Entry | None, call: ast.Call) -> bool:
        """Whether the op has room for the call's arguments, or the reduction must be meant."""
        return op is None or (
            len(call.args) <= op.signature.positional_count
            and all(
                word.arg != "initial" or op.signature.named("initial") for word in call.keywords
            )
        )

    def _extreme(self, name: str, call: ast.Call) -> Value:
        match call:
            case ast.Call(_, [_, _, *_]):
                raise MisuseError(f"{name}() reduces one value; for two, use {PAIRWISE[name]}()")
            case ast.Call(_, [value], [ast.keyword("initial", initial)]):
                return self._reduce(name, *map_all(self.value, [value, initial]))
        return self._reduce(name, *self._arguments(call, "value"))

    def _reduce(self, name: str, value: Value, initial: Value | None = None) -> Value:
        return self.builder.reduce(REDUCTIONS[name], self.term(value, name), initial)

    def term(self, value: Value, reduction: str) -> Typed:
        fallback, rule = self.dtype, REDUCTIONS.get(reduction)
        if rule and rule.total is Total.WIDE and fallback.is_exact and isinstance(value, Number):
            fallback = dtypes.UINT64 if fallback in dtypes.UNSIGNED else dtypes.INT64
        return self.builder.settle(value, fallback)

    def _call_op(self, callee: Entry | None, call: ast.Call) -> Meaning:
        if callee is None:
            raise AlreadyReportedError
        signature = callee.signature
        if "formula" not in callee.lines or not signature.operands or signature.is_indexed:
            draws = "draw with uniform(seed) or normal(seed), or " * bool(
                signature.first(Type.SEED)
            )
            raise MisuseError(f"a formula cannot call {callee.name}(); {draws}use `compose`")
        given = bind(signature, call, self.definition.source)
        readable = {p.name: p for p in signature.inputs + signature.attributes}
        for name in given:
            if name not in readable or name == callee.initial_parameter:
                is_axis = signature.named(name) in signature.of_type(*AXIS_TYPES)
                cause = f"{callee.name}() uses its caller's {'axis' if is_axis else name}"
                hint = "; leave it out, and give the op `axis: Axis`" if is_axis else ""
                raise MisuseError(f"{cause} in a formula{hint}")

        def argument(parameter: Parameter) -> Meaning:
            if parameter.type == Type.SEED:
                if parameter.name not in given:
                    raise self.error(call, f"give {callee.name}() this op's `seed: Seed`")
                return self._seed(given[parameter.name])
            if parameter.name in given:
                node = given[parameter.name]
            else:
                assert parameter.default and not isinstance(parameter.default.value, tuple)
                node = ast.copy_location(ast.Constant(parameter.default.value), call)
            if parameter.choices:
                return self._word(node, parameter)
            meaning = self._evaluate(node)
            may_be_none = parameter.optional and not isinstance(meaning, tuple)
            return meaning if may_be_none else self._as_value(meaning, node)

        arguments = dict(zip(readable, map_all(argument, readable.values()), strict=True))
        return self._as_primitive(callee, arguments) or inline(self.frame, callee, arguments)

    def _as_primitive(self, callee: Entry, arguments: Scope) -> Value | None:
        """On numbers, opweave's op is the primitive of its name, whose bounds are known."""
        primitive = PRIMITIVES.get(callee.name)
        operands = [arguments[parameter.name] for parameter in callee.signature.operands]
        numbers = [operand for operand in operands if isinstance(operand, Number)]
        if primitive is None or numbers != operands or self.frame.library.seen_from(callee).parent:
            return None
        if common_dtype(numbers) not in primitive.takes:
            return None
        values = [value for value in arguments.values() if isinstance(value, Typed | Number)]
        return self.builder.apply(callee.name, *values)


def _literal_power(base: float, power: int) -> float:
    """As in Python, 2 ** -23 is a float."""
    try:
        rough = float(base) ** power
    except (OverflowError, ZeroDivisionError):
        raise MisuseError("this number is too large") from None
    return int(base**power) if isinstance(base, int) and power >= 0 else rough


def _positional(call: ast.Call, parameters: str) -> list[ast.expr]:
    if len(call.args) != len(parameters.split()) or call.keywords:
        raise MisuseError(f"expected {ast.unparse(call.func)}({parameters})")
    return call.args


def _words_in(node: ast.expr) -> list[str]:
    """Empty unless it is a word, or a tuple or list of them."""
    items = node.elts if isinstance(node, ast.Tuple | ast.List | ast.Set) else [node]
    words = [n.value for n in items if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    return words if len(words) == len(items) else []
