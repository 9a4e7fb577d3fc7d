"""Simulate a cluster's scheduler. The names in `__all__` are the supported interface; the modules are not."""

import lazy_loader

# Each name is imported on first use, so that `schedsim --help` need not load NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
