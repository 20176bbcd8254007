"""Samplers and their audits. Nothing here knows of databases.

Names are imported on first use, so that only those who need Numba or SciPy wait for them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
