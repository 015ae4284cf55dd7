"""One file for each format. A file here is found by itself: see `base` for what it declares."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
