"""State-space models, and particle filters that keep each particle's history.

>>> from latens import ssm
>>> model = ssm.Model('''
...     initial { x ~ poisson(5) }
...     step    { x ~ poisson(x[-1] + x[-2]) }
...     observe { y ~ poisson(x) }
... ''')
>>> data = {"y": [4, 11, 16, 23, 40, 69, 100]}
>>> round(model.loglik(data, particles=100_000, seed=1), 1)
-21.5
"""

from latens.ssm._fit import Fit, Profile, fit, profile
from latens.ssm._model import Model, load
from latens.ssm._online import Online, Update
from latens.ssm._options import Options
from latens.ssm._posterior import Posterior, posterior
from latens.ssm._results import Filtered, Forecast, Loglik, Sample, Smoothed

__all__ = [
    "Filtered",
    "Fit",
    "Forecast",
    "Loglik",
    "Model",
    "Online",
    "Options",
    "Posterior",
    "Profile",
    "Sample",
    "Smoothed",
    "Update",
    "fit",
    "load",
    "posterior",
    "profile",
]
