"""How an answer was reached, and how far to trust it."""

from typing import Any, NamedTuple, Self

from latens._results import brief


class Outcome(NamedTuple):
    """A latens_graph_outcome, without its value."""

    exact: bool
    method: str
    converged: Any
    lower: Any
    upper: Any
    iterations: int
    warning: str | None
    seed: int | None
    rhat: float | None
    ess: float | None
    standard_error: float | None


class HasOutcome:
    """What every answer says of itself.

    For a table, `converged`, `lower` and `upper` have an entry for each row, and the others are the
    worst of all rows.
    """

    _outcome: tuple[Any, ...]

    @property
    def _found(self) -> Outcome:
        return Outcome(*self._outcome)

    @property
    def exact(self) -> bool:
        """Whether the answer is known to be exact."""
        return self._found.exact

    @property
    def method(self) -> str:
        """The method that gave it."""
        return self._found.method

    @property
    def converged(self) -> Any:
        """Whether the method settled before it ran out of sweeps or time."""
        return self._found.converged

    @property
    def lower(self) -> Any:
        """The true log Z, or the best log weight, is at least this."""
        return self._found.lower

    @property
    def upper(self) -> Any:
        """The true log Z, or the best log weight, is at most this."""
        return self._found.upper

    @property
    def iterations(self) -> int:
        """The sweeps that were made."""
        return self._found.iterations

    @property
    def warning(self) -> str | None:
        """A reason to doubt the answer, or None."""
        return self._found.warning

    @property
    def seed(self) -> int | None:
        """A sampler's seed, which repeats the run."""
        return self._found.seed

    @property
    def rhat(self) -> float | None:
        """A sampler's worst R-hat, which is near 1 when its chains agree."""
        return self._found.rhat

    @property
    def ess(self) -> float | None:
        """A sampler's smallest effective sample size."""
        return self._found.ess

    @property
    def standard_error(self) -> float | None:
        """A sampler's largest standard error of a probability."""
        return self._found.standard_error

    def _summary(self) -> str:
        found = self._found._asdict()
        shown = ("exact", "method") if self.exact else found
        return ", ".join(f"{key}={brief(found[key])}" for key in shown if found[key] is not None)


class LogZ(float, HasOutcome):
    """Log Z by a method that was named: a float that also says how it was reached."""

    def __new__(cls, value: float, outcome: tuple[Any, ...] = ()) -> Self:
        number = super().__new__(cls, value)
        number._outcome = outcome
        return number

    def __repr__(self) -> str:
        return f"LogZ({float(self)!r}, {self._summary()})"

    def __str__(self) -> str:
        return repr(float(self))
