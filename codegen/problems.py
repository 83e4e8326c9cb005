"""What is wrong with a spec, and where."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, order=True)
class Problem:
    line: int
    column: int  # From 1, or 0 if the line as a whole is meant.
    cause: str

    def __str__(self) -> str:
        column = f":{self.column}" if self.column else ""
        return f"{self.line}{column}: {self.cause}"


class SpecError(Exception):
    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = sorted(set(problems))


class AlreadyReportedError(SpecError):
    """Stops work that depends on a broken part, without a second message about it."""


class LimitError(Exception):
    """Ends the run at once, since looking for more problems could take any time."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(line, cause)
        self.problem = Problem(line, 0, cause)


class GraphTooLargeError(Exception):
    """Whoever knows the op turns this into a LimitError."""


class Report:
    """Collects problems, so that one run shows them all."""

    def __init__(self) -> None:
        self._problems: list[Problem] = []
        self.has_failed = False

    def add(self, line: int, cause: str) -> None:
        self._problems.append(Problem(line, 0, cause))
        self.has_failed = True

    def collecting(self) -> "Report":
        """A context whose SpecError is noted here, and goes no further."""
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if not isinstance(error, SpecError):
            return False
        self._problems += error.problems
        self.has_failed = True
        return True

    def error(self) -> SpecError:
        return SpecError(*self._problems)

    def raise_if_any(self) -> None:
        if self.has_failed:
            raise self.error()


def map_all(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Like `map`, but a problem with one item does not hide those with the next."""
    results, errors = [], []
    for item in items:
        try:
            results.append(work(item))
        except SpecError as error:
            errors.append(error)
    if errors:
        raise SpecError(*(problem for error in errors for problem in error.problems))
    return results


def error_at(line: int, cause: str) -> SpecError:
    return SpecError(Problem(line, 0, cause))


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Describe an unknown name, with the nearest known one or else a short list of them."""
    choices = sorted(set(known))
    if nearest := get_close_matches(name, choices, n=1):
        return f"unknown {what} '{name}'; did you mean '{nearest[0]}'?"
    if 0 < len(choices) <= 24:
        return f"unknown {what} '{name}'; expected one of {', '.join(choices)}"
    return f"unknown {what} '{name}'"
