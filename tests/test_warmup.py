import subprocess
import sys

# In a process of its own, where no other test has compiled anything.
SCRIPT = """
import pkgutil
from importlib import import_module

import mapopt
from mapopt.warmup import compile_all

compile_all()
names = [each.name for each in pkgutil.walk_packages(mapopt.__path__, "mapopt.")]
values = [value for name in names if "__main__" not in name for value in vars(import_module(name)).values()]
kernels = {value for value in values if hasattr(value, "py_func") and value.stats.cache_path}
print(len(kernels) > 50, [kernel.py_func for kernel in kernels if not kernel.signatures])
"""


def test_compile_reaches_every_kernel():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "True []"
