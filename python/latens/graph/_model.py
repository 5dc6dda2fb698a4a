"""A model and its queries."""

from collections.abc import Mapping
from functools import cached_property, partial
from os import PathLike
from typing import Any, TypeAlias, TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike

from latens._arrays import read_only
from latens._checkpoint import resumable
from latens._dask.tasks import Client
from latens._errors import InputError, LimitError
from latens._labels import name_list
from latens._native import graph as native
from latens._native import graph_query
from latens._results import Immutable
from latens._settings import Seed, as_seed
from latens.graph._core import Core, Name, Names, spell_states
from latens.graph._outcome import LogZ
from latens.graph._partitioned import by_partition
from latens.graph._query import (
    Answer,
    Evidence,
    JobOptions,
    JobSettings,
    Options,
    Place,
    Settings,
    as_given,
    is_batch,
    prepare,
    weigh,
)
from latens.graph._results import Cost, Decoded, Draws, FactorMarginals, Joint, Marginals, Plan
from latens.graph._rows import answer_rows
from latens.graph._spec import Factor, Factors, StateSpace, as_factors, gather

_Kind = TypeVar("_Kind", Marginals, Decoded)
_Asked: TypeAlias = tuple[Names | None, Names, Names]
"""A query's targets, and the columns to keep and to ignore."""


class Model(Immutable):
    """Discrete variables whose joint weight is a product of tables.

    `states` gives each variable's number of states, or their names. Each of `factors` is a scope
    and a table with an axis for each variable of that scope. With `log`, tables hold natural logs.
    The queries take the keywords of `Options`.
    """

    _core: Core

    def __init__(
        self, states: StateSpace, factors: Factors, *, log: bool = False, log_constant: float = 0.0
    ) -> None:
        spec = gather(states, factors, log, log_constant, directed=False)
        vars(self)["_core"] = Core(native.create(spec, False))

    def __getstate__(self) -> dict[str, Core]:
        return {"_core": self._core}

    def __repr__(self) -> str:
        kind = "Bayes net" if self.directed else "Markov network"
        return f"<{kind} of {len(self._core.n_states)} variables, {self._core.n_factors} factors>"

    @property
    def variables(self) -> tuple[str, ...]:
        """The variables' names, in declared order."""
        return self._core.variables

    def states(self, variable: Name) -> tuple[str, ...]:
        """Return the names of a variable's states, in declared order."""
        return self._core.states(self._core.find([variable]))[0]

    @property
    def directed(self) -> bool:
        """Whether this is a Bayes net. Factor i is then variable i's, which ends its scope."""
        return self._core.directed

    @property
    def log_constant(self) -> float:
        """The log of a constant that multiplies every weight: what conditioning folded away."""
        return self._core.log_constant

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """The (scope, table) pairs. The tables are read-only, and never logs."""
        spec = self._core.describe()
        try:
            with np.errstate(over="raise", under="raise"):
                values = np.exp(spec.values) if spec.logs else spec.values
        except FloatingPointError:
            raise LimitError("a potential is past the range of a float; use log_factors") from None
        return as_factors(spec, self.variables, read_only(values))

    @cached_property
    def log_factors(self) -> tuple[Factor, ...]:
        """As `factors`, with the tables' natural logs."""
        spec = self._core.describe()
        with np.errstate(divide="ignore"):
            values = spec.values if spec.logs else np.log(spec.values)
        return as_factors(spec, self.variables, read_only(values))

    def condition(self, evidence: Evidence, *, codes: bool = False) -> "Model":
        """Return the smaller model over the variables that the evidence leaves free.

        Each edge to a fixed variable is folded into its neighbour, and what touches no free
        variable into `log_constant`, so the result's `log_z()` is this model's `log_z(evidence)`.
        """
        return adopt(native.condition(self._core.handle, as_given(self._core, evidence, codes)))

    def do(self, states: Evidence, *, codes: bool = False) -> "Model":
        """Return the Bayes net in which the named variables are forced and have no parents."""
        return adopt(native.intervene(self._core.handle, as_given(self._core, states, codes)))

    def weigh(self, soft: Mapping[Any, ArrayLike]) -> "Model":
        """Return the model with soft evidence: one more factor for each variable named."""
        return adopt(weigh(self._core, soft))

    def plan(
        self, evidence: Evidence = None, *, suggest: int = 0, **options: Unpack[Options]
    ) -> Plan:
        """Price exact inference without running it; name up to `suggest` variables to fix."""
        core, query = prepare(self._core, evidence, None, options)
        cost = graph_query.plan(query)
        observed = query.given is not None and bool((query.given >= 0).any())
        before = graph_query.plan(query._replace(given=None)) if observed else cost
        found = {core.variables[v]: Cost(*then) for v, then in graph_query.suggest(query, suggest)}
        return Plan(*cost, Cost(*before), found, observed)

    @resumable
    def log_z(
        self,
        evidence: Evidence = None,
        *,
        ignore: Names = (),
        client: Client = None,
        **options: Unpack[JobOptions],
    ) -> Any:
        """Return the log of the total weight that agrees with the evidence, or -inf.

        For a Bayes net that is the log probability of the evidence. A table gives an array. With
        a `method`, one set of evidence gives a `LogZ`.
        """
        if is_batch(evidence) or client is not None:
            return self.marginals(
                evidence, targets=(), ignore=ignore, client=client, **options
            ).log_z
        _refuse_columns((), ignore)
        query = prepare(self._core, evidence, None, options)[1]
        _, value, outcome = graph_query.log_z(query)
        return value if query.method is None else LogZ(value, outcome)

    @resumable
    def marginals(
        self,
        evidence: Evidence = None,
        targets: Names | None = None,
        *,
        keep: Names = (),
        ignore: Names = (),
        client: Client = None,
        **options: Unpack[JobOptions],
    ) -> Marginals:
        """Return the distribution of each target, by default each variable, given the evidence.

        With a table, each row is a query and any cell may be missing. A target's own column is not
        evidence, nor is one in `ignore`; those in `keep` are copied into `to_pandas()`.
        With a Dask `client`, the table is a Dask DataFrame, and is answered by partitions.
        """
        return self._share(Marginals, evidence, (targets, keep, ignore), client, options)

    @resumable
    def decode(
        self,
        evidence: Evidence = None,
        targets: Names | None = None,
        *,
        keep: Names = (),
        ignore: Names = (),
        client: Client = None,
        **options: Unpack[JobOptions],
    ) -> Decoded:
        """Return the jointly most probable states. Tables are read as in `marginals`.

        With `targets`, the other variables are summed out (marginal MAP). For a model that is too
        wide, `method` may be "cut", "expansion", "swap", "trws", "icm", "local" or "best".
        """
        return self._share(Decoded, evidence, (targets, keep, ignore), client, options)

    def _share(
        self, kind: type[_Kind], evidence: Evidence, names: _Asked, client: Client, options: Options
    ) -> _Kind:
        if client is None:
            return self._ask(kind, names, evidence, options, None)
        targets, keep, ignore = names
        listed = None if targets is None else name_list(targets), name_list(keep), name_list(ignore)
        return by_partition(client, partial(self._ask, kind, listed), evidence, options)

    def _ask(
        self,
        kind: type[_Kind],
        names: _Asked,
        evidence: Evidence,
        options: Options,
        place: Place | None,
    ) -> _Kind:
        targets, keep, ignore = names
        many, decode, batch = is_batch(evidence), kind is Decoded, None
        core, query = prepare(self._core, None if many else evidence, targets, options)
        if many:
            codes = options.get("codes", False)
            answer, batch = answer_rows(
                core,
                query,
                evidence,
                codes=codes,
                keep=keep,
                ignore=ignore,
                decode=decode,
                place=place,
            )
        else:
            _refuse_columns(keep, ignore)
            answer = Answer(*(graph_query.decode if decode else graph_query.marginals)(query))
        return kind(core, query.targets, answer.outcome, batch, answer.values, answer.log_value)

    @resumable
    def joint(
        self, targets: Names, evidence: Evidence = None, **options: Unpack[JobOptions]
    ) -> Joint:
        """Return the joint distribution of the targets, given the evidence."""
        if isinstance(targets, Mapping):
            raise InputError("joint takes the targets first, and then the evidence")
        core, query = prepare(self._core, evidence, targets, options)
        answer = Answer(*graph_query.joint(query))
        shape = core.n_states if query.targets is None else core.n_states[query.targets]
        probs = answer.values.reshape(shape.tolist())
        return Joint(core, query.targets, answer.outcome, probs, answer.log_value)

    @resumable
    def factor_marginals(
        self, evidence: Evidence = None, **options: Unpack[JobOptions]
    ) -> FactorMarginals:
        """Return the joint distribution of each factor's variables, given the evidence."""
        core, query = prepare(self._core, evidence, None, options)
        answer = Answer(*graph_query.factor_marginals(query))
        n_own = self._core.n_factors
        return FactorMarginals(core, None, answer.outcome, answer.values, n_own, answer.log_value)

    @resumable
    def sample(
        self,
        draws: int,
        evidence: Evidence = None,
        *,
        seed: Seed = None,
        **options: Unpack[JobSettings],
    ) -> Draws:
        """Draw whole assignments, independently and exactly, given the evidence."""
        settings: Settings = options
        core, query = prepare(self._core, evidence, None, {**settings, "seed": None})
        number = as_seed(seed)
        answer = Answer(*graph_query.sample(query, draws, number))
        return Draws(core, None, answer.outcome, None, answer.values, number)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the format that the name ends in: .uai, .bif, .xml or .dot, then .gz if wanted."""
        native.save(self._core.handle, path)

    def to_text(self, format: str = "uai") -> str:
        """Return what `save` would write as "uai", "bif", "xml" or "dot"."""
        return native.write(self._core.handle, format)

    def load_evidence(self, path: str | PathLike[str]) -> dict[str, Any]:
        """Read a UAI evidence file as states by variable; as columns if it has several samples."""
        samples = native.load_evidence(self._core.handle, path)
        observed = np.asarray((samples >= 0).any(axis=0))
        # A table needs a column, to have rows.
        observed[:1] |= len(samples) > 1 and not observed.any()
        seen = np.flatnonzero(observed).astype(np.uint32)
        names = [self.variables[v] for v in seen.tolist()]
        cells = samples[0, seen] if len(samples) == 1 else samples[:, seen]
        return dict(zip(names, spell_states(self._core.states(seen), cells), strict=True))


def _refuse_columns(keep: Names, ignore: Names) -> None:
    if name_list(keep) or name_list(ignore):
        raise InputError("keep and ignore name columns, so they need a table of evidence")


def adopt(handle: "native.Handle") -> Model:
    """Make a Model of the library's."""
    model = Model.__new__(Model)
    vars(model)["_core"] = Core(handle)
    return model


def load(path: str | PathLike[str]) -> Model:
    """Read a UAI, BIF, XMLBIF or Hugin .net file, gzipped or not, whatever it is called."""
    return adopt(native.load(path))
