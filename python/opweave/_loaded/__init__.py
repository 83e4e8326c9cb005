"""The parent of every module that `opweave.load` returns.

Each is a package in the cache, so another process can import it by name, as unpickling does.
"""

from .._directories import cache_directory

__path__ = [str(cache_directory("packs"))]
