"""What a node asks of the loop that computes it."""

from ..ir.graph import Action, Node
from ..ir.primitives import PRIMITIVES


def is_costly(node: Node) -> bool:
    is_primitive = node.action is Action.APPLY
    return PRIMITIVES[node.label].is_costly if is_primitive else node.action is Action.LOOP


def takes_path(node: Node) -> bool:
    """See csrc/math/paths.h."""
    is_primitive = node.action is Action.APPLY
    return node.dtype in PRIMITIVES[node.label].path_for if is_primitive else is_costly(node)
