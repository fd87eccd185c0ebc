"""How torch computes for `deep`: in true float32 on any device, by the quickest library for that."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode


@contextmanager
def in_float32(device: torch.device) -> Iterator[None]:
    """By default a GPU convolves in TF32, with 10 bits, and its rows would not be those of a processor."""
    backends = torch.backends
    with ExitStack() as restoring:
        restoring.enter_context(torch.autocast(device.type, enabled=False))
        if device.type == "cuda":
            for setting in (backends.cudnn.conv, backends.cuda.matmul):
                restoring.callback(setattr, setting, "fp32_precision", setting.fp32_precision)
                setting.fp32_precision = "ieee"
        elif backends.mkldnn.is_available() and backends.cpu.get_cpu_capability() == "AVX512":
            restoring.enter_context(_LinearByOneDnn())
        yield


class _LinearByOneDnn(TorchFunctionMode):  # type: ignore[misc]
    """torch gives linear layers, most of a transformer, to MKL, a third slower on AMD with AVX-512.

    Without AVX-512, MKL is the quicker.
    """

    def __torch_function__(
        self, function: Callable[..., Any], _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is not functional.linear or not args or args[0].ndim < 2:
            return function(*args, **kwargs or {})
        inputs, *others = args
        outputs = function(inputs.flatten(0, -2).to_mkldnn(), *others, **kwargs or {})
        return outputs.to_dense().unflatten(0, inputs.shape[:-1])
