import subprocess
import sys

from pgsample import sampling


def test_importing_the_package_loads_no_numerical_library():
    code = "import sys, pgsample.sampling; print({'numpy', 'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_every_export_is_a_class_or_a_function():
    assert {"Reservoir", "sample", "FileSample"} <= set(dir(sampling))
    assert all(callable(getattr(sampling, name)) for name in sampling.__all__)
