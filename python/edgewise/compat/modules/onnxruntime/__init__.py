"""Edgewise, under the name and the version of the package that it stands in for."""

import sys

from edgewise.compat._stand_in import fill_onnxruntime

__version__ = "1.32.0"
fill_onnxruntime(sys.modules[__name__])
