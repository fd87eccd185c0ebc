"""The one decorator that compiles and caches kernels.

numba's own cache misses a change to a callee in another file, needs a writable install or home, and lets
every worker compile the same kernel at once. This one names each compiled kernel by all that went into it.
"""

import ast
import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, cast

import locket
import numba
import numpy as np
from numba.core import caching, compiler, config, serialize, sigutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.cpython import hashing  # noqa: F401  (defines symbols that a cached kernel may link to)
from numba.misc.appdirs import user_cache_dir

_listeners: list[Callable[[str], None]] = []
_sources: dict[str, tuple[object, tuple[str, list[str]]]] = {}


def kernel[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """Compile a function with numba on first use; `options` are those of `numba.njit`."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | options

    def decorate(function: F) -> F:
        if function.__closure__:
            # The kernels of one factory need distinct names, both on disk and as linker symbols.
            function.__qualname__ += "_" + _digest([_identity(c.cell_contents) for c in function.__closure__])
        dispatcher = numba.njit(**options)(function)
        dispatcher._cache = _Cache(dispatcher)
        dispatcher.compile = dispatcher._cache.compile_once
        return cast("F", dispatcher)

    return decorate


def on_compile(listener: Callable[[str], None]) -> Callable[[], None]:
    """Call `listener(kernel's name)` whenever this process starts a compilation, never for a cached kernel.

    Returns the function that ends the subscription.
    """
    _listeners.append(listener)
    return lambda: _listeners.remove(listener)


class _Cache(caching.NullCache):  # type: ignore[misc]
    """One file for each signature of a kernel."""

    def __init__(self, dispatcher: Any) -> None:
        function = dispatcher.py_func
        self.dispatcher = dispatcher
        self.home = Path(function.__code__.co_filename).parent
        self.name = f"{function.__module__}.{function.__qualname__}".replace("<locals>.", "")
        # Taken at import, so that it describes the code in memory even if the files change later.
        self.stamp = _stamp(function.__module__)

    def compile_once(self, signature: Any) -> Any:
        with global_compiler_lock, ExitStack() as held:
            if self._missing(signature):
                held.enter_context(self._locked())
                if self._missing(signature):
                    for listener in _listeners:
                        listener(self.name)
            return type(self.dispatcher).compile(self.dispatcher, signature)

    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in self._copies(signature):
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                payload = pickle.loads(path.read_bytes())
                # numba's own `context.refresh()` would import all of its compiler and SciPy, to run nothing.
                rtsys.initialize(context)
                return compiler.CompileResult._rebuild(context, *payload)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        folder = _writable_folder(self.home)
        if folder is None or self.stamp is None or result.library.has_dynamic_globals:
            return
        with suppress(OSError):  # a full disk costs only the next process its head start
            for old in folder.glob(f"{self.name}-*.kernel"):
                if self.stamp not in old.name:
                    old.unlink()
            path = folder / self._file_name(signature)
            partial = path.with_suffix(f".{os.getpid()}")
            partial.write_bytes(serialize.dumps(result._reduce()))
            partial.replace(path)

    def _missing(self, signature: Any) -> bool:
        return _arguments(signature) not in self.dispatcher.overloads and not self._copies(signature)

    def _copies(self, signature: Any) -> list[Path]:
        name = self._file_name(signature)
        return [folder / name for folder in _folders(self.home) if os.path.exists(folder / name)]

    def _file_name(self, signature: Any) -> str:
        processor = self.dispatcher.targetctx.codegen().magic_tuple()
        tools = sys.version, numba.__version__, np.__version__, config.BOUNDSCHECK, config.OPT
        line = self.dispatcher.py_func.__code__.co_firstlineno
        return f"{self.name}-{self.stamp}-{_digest([_arguments(signature), processor, tools, line])}.kernel"

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Locks are taken from caller to callee, so they cannot deadlock, and they die with their process."""
        with ExitStack() as held:
            if folder := _writable_folder(self.home):
                with suppress(OSError):  # some network file systems have no locks
                    held.enter_context(locket.lock_file(str(folder / f"{self.name}.lock")))
            yield


def _arguments(signature: Any) -> tuple[Any, ...]:
    return tuple(sigutils.normalize_signature(signature)[0])


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _identity(captured: Any) -> object:
    if isinstance(known := getattr(captured, "_cache", None), _Cache):
        return known.name, known.stamp
    return serialize.dumps(captured)


def _stamp(module: str) -> str | None:
    """A digest of a module's source and of all that it imports, at any depth, from its package or texpipe."""
    if not os.path.isfile(getattr(sys.modules.get(module), "__file__", None) or ""):
        return None  # typed at a prompt
    packages = {module.partition(".")[0], "texpipe"}
    sources, waiting = {}, [module]
    while waiting:
        name = waiting.pop()
        if name not in sources and name.partition(".")[0] in packages and name in sys.modules:
            sources[name], imports = _source(name)
            waiting += imports
    return _digest(sorted(sources.items()))


def _source(name: str) -> tuple[str, list[str]]:
    """The digest of one module, and the names that its top-level statements import."""
    module = sys.modules[name]
    if name in _sources and _sources[name][0] is module.__spec__:  # a reload brings a new spec
        return _sources[name][1]
    text = Path(module.__file__).read_bytes() if module.__file__ else b""
    imports = []
    for node in ast.parse(text).body:
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.__package__)
            imports += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    _sources[name] = module.__spec__, (_digest(text), imports)
    return _sources[name][1]


def _folders(home: Path) -> Iterator[Path]:
    """Where kernels may be, best first. Read-only folders count: a container image holds compiled kernels."""
    install = _digest(str(home))
    if config.CACHE_DIR:
        yield Path(config.CACHE_DIR, install)
        return
    yield home / "__pycache__"
    yield Path(user_cache_dir("texpipe", appauthor=False), install)
    with suppress(OSError):
        if os.name == "posix" and _is_private(last := Path(tempfile.gettempdir(), f"texpipe-{os.getuid()}")):
            yield last / install


def _is_private(folder: Path) -> bool:
    """Kernels are code, so a folder that another user could write to is never read."""
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    return status.st_uid == os.getuid() and not status.st_mode & 0o077


@cache
def _writable_folder(home: Path) -> Path | None:
    for folder in _folders(home):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None
