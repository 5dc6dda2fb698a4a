"""The options that the verbs share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypedDict

from numpy.typing import ArrayLike

from latens._arrays import Floats, as_array
from latens._checkpoint import Saving
from latens._errors import InputError
from latens._forms import Data, settled
from latens._labels import spell
from latens._native import ssm as native
from latens._settings import Seed
from latens._table import By, Table, as_table, detached, has_keys, pick_sequences
from latens.ssm._layout import Layout
from latens.ssm._series import Keys, keys_of, param_values, places

if TYPE_CHECKING:
    from latens.ssm._posterior import Posterior

Params: TypeAlias = "Mapping[str, Any] | Posterior | None"


class Options(TypedDict, total=False):
    """The keywords of every verb that runs a filter. None leaves the default."""

    particles: int | None
    """Of each replicate; 10,000, or more where those collapse."""
    seed: Seed
    """Without one, a seed is picked, and the result reports it."""
    params: Params
    """Values that replace the model's; with several series, a value may be a dict by series.
    `forecast` and `sample` also take a `Posterior`."""
    by: By
    """The column that divides the rows into independent series."""
    lengths: ArrayLike | None
    """Or the rows of each series, when they lie end to end."""
    inputs: Data
    """A table of the model's inputs and its time column, unless they are columns of the data."""
    replicates: int | None
    """Independent filters, pooled by their likelihoods. Two or more give a standard error."""
    method: str | None
    """"auto", "particle", "kalman", "chain" or "exact". One that cannot run says why."""
    resampling: str | None
    """"systematic", "stratified", "multinomial" or "residual"."""
    ess_threshold: float | None
    """Resample when the effective sample size is below this share of the particles; 0.5."""


class JobOptions(Options, Saving, total=False):
    """The keywords of a verb that can be saved and resumed."""


class Settings(NamedTuple):
    """Options as the extension module reads them."""

    seed: int
    particles: int | None = None
    replicates: int | None = None
    method: str | None = None
    resampling: str | None = None
    ess_threshold: float | None = None
    params: tuple[tuple[str, Floats], ...] = ()
    inputs: Table | None = None


def check_keywords(options: Mapping[str, object]) -> None:
    """Refuse a keyword that is no option, as a written-out signature would."""
    for name in options.keys() - Options.__optional_keys__:
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"unexpected keyword argument {name!r}; the options are {known}")


def as_params(params: object) -> dict[str, Any]:
    """Take a dict, or anything else with items(), such as a Series."""
    if params is None:
        return {}
    if hasattr(params, "_param_draws"):
        raise InputError("only forecast and sample take a posterior; give its .mean instead")
    if not hasattr(params, "items"):
        raise InputError(f"params is {params!r:.80}, but a dict from name to value is needed")
    return dict(params.items())


def native_params(params: Mapping[str, Any], keys: Keys) -> tuple[tuple[str, Floats], ...]:
    """Copy each value, so that a run can be repeated whatever the caller does to them."""
    return tuple((spell(name), param_values(name, value, keys)) for name, value in params.items())


def as_inputs(inputs: Data, layout: Layout, by: By = None, keys: Keys = ()) -> Table | None:
    """Convert a table of inputs, which serves every series unless it has the columns of `by`."""
    if inputs is None:
        return None
    inputs, time = settled(inputs), layout.time
    by = by if keys and has_keys(inputs, by) else None
    table = as_table(inputs, by=by, only=layout.read, time=time, series=True)
    if by is None:
        return detached(table)
    return pick_sequences(table, places(keys_of(table), keys, "the table of inputs"))


def checked_inputs(handle: object, inputs: Table) -> Table:
    """Check inputs while their rows can still be named as the user gave them, and forget that."""
    try:
        native.check_inputs(handle, inputs)
    except InputError as error:
        raise InputError(f"the inputs: {error}") from None
    return inputs._replace(rows=inputs.rows._replace(order=None))  # errors count the data's rows


def as_probs(quantiles: ArrayLike | None) -> tuple[float, ...]:
    """List the probabilities of the quantiles that are asked for."""
    return () if quantiles is None else tuple(as_array(quantiles, "quantiles").ravel().tolist())
