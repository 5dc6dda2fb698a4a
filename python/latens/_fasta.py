"""Sequences from FASTA files."""

from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from latens._arrays import read_only
from latens._columns import Column
from latens._native import files
from latens._results import Result, data_frame, named, result
from latens._table import Rows, Table, TableSource

if TYPE_CHECKING:
    import pandas as pd


@result
class Fasta(Result, TableSource):
    """Records laid end to end. Pass it as data: each record is a sequence."""

    codes: NDArray[np.int8]
    """Each letter's position in the alphabet; -1 where it is missing."""
    alphabet: tuple[str, ...]
    lengths: NDArray[np.uintp]
    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def _table(self) -> Table:  # type: ignore[override]
        rows = Rows(len(self), self.lengths, keys=self.names)
        return Table((Column(None, self.codes, self.alphabet),), rows)

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each letter, with its record's name."""
        records = np.repeat(np.array(self.names, object), self.lengths.astype(np.intp))
        return data_frame({"sequence": records, "symbol": named(self.codes, self.alphabet)})


def read_fasta(path: str | PathLike[str], alphabet: str | None = None) -> Fasta:
    """Read a FASTA file, gzipped or not. The alphabet is "ACGT" unless given.

    Letters match in either case. Gaps and ambiguity codes, such as N, are missing values.
    """
    codes, letters, lengths, names = files.read_fasta(path, alphabet)
    return Fasta(read_only(codes), letters, read_only(lengths), names)
