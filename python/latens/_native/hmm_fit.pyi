from typing import Any

from latens._table import Native

def fit(data: Native, options: dict[str, object], /) -> dict[str, Any]: ...
