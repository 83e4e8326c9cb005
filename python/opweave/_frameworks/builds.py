"""The ops that this process has met."""

from .._operation import Operation

# By package, name and digest, with the latest to be loaded last.
announced: dict[tuple[str, str, str], Operation] = {}
