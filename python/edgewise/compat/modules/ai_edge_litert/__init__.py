"""Edgewise, under the name and the version of the package that it stands in for."""

import sys

from edgewise.compat._stand_in import fill_litert

__version__ = "2.4.0"
fill_litert(sys.modules[__name__])
