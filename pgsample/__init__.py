"""A second opinion on PostgreSQL's ANALYZE.

`__init__.pyi` lists the names. Each is imported on first use, so that `pgsample --help` loads
neither NumPy nor Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
