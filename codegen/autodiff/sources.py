"""Which operands an output's gradient can reach."""

from ..ir.graph import Action, Node
from ..ir.kernel import Kernel, ScalarGraph


def sources_of(kernel: Kernel) -> list[list[str]]:
    """For each output, the names of the inputs that it is a smooth function of, in any dtype."""
    found = [_sources_in(graph) for graph in kernel.graphs]
    inputs = [*enumerate(kernel.signature.inputs)]
    return [
        [p.name for number, p in inputs if any(number in each[output] for each in found)]
        for output in range(len(kernel.per_row))
    ]


def _sources_in(graph: ScalarGraph) -> list[set[int]]:
    equations = graph.system.equations if graph.system else ()
    tensors = [*graph.system.tensors] if graph.system else []
    inputs = tensors[len(graph.outputs) :][: len(graph.operands)]

    def behind(node: Node) -> tuple[Node, ...]:
        if node.dtype.is_exact:
            return ()
        if node.action is Action.READ:
            return tuple(equation.value for equation in equations if equation.target == node.label)
        return node.inputs[1:] if node.action is Action.OUTPUT else node.inputs

    def reached_from(root: Node) -> set[int]:
        seen, waiting = set[Node](), [root]
        while waiting:
            if (node := waiting.pop()) not in seen:
                seen.add(node)
                waiting += behind(node)
        read = {node.label for node in seen if node.action is Action.READ}
        numbers = {number for number, name in enumerate(inputs) if name in read}
        numbers |= {number for number, node in enumerate(graph.operands) if node in seen}
        return set() if root.dtype.is_exact else numbers

    return [reached_from(output.node) for output in graph.outputs]
