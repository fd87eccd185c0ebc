"""A timm network: loaded once in each process, run in batches, and pooled over the valid pixels."""

import json
import logging
import os
import threading
from collections.abc import Sequence
from functools import lru_cache
from itertools import batched
from typing import Any

import numpy as np
import timm
import torch
from torch.nn import functional

from texpipe.descriptors.deep.arithmetic import in_float32
from texpipe.descriptors.deep.views import View
from texpipe.descriptors.deep.weights import CONFIG, TENSORS, Weights
from texpipe.descriptors.tile import Sums
from texpipe.errors import InputError

# Pixels in a batch: what stays in a processor's cache, and what keeps a GPU busy in little of its memory.
_BATCH_PIXELS = {"cpu": 4 * 224**2, "cuda": 32 * 224**2}
_MOST_VIEWS = 256
_TURN = threading.Lock()  # for the threads of one process, as torch's precision is a setting of them all


class Network:
    def __init__(self, name: str, weights: Weights, size: int, layers: int) -> None:
        self._size = size
        self._model, maps = _built(name, weights, size)
        if size % (token := _token_side(self._model)):
            raise InputError(
                f"size={size}: {name} reads squares of {token} pixels, and would not see the remainder; "
                f"use size={size + token - size % token}"
            )
        if layers > len(maps):
            raise InputError(f"layers={layers}: {name} has only {len(maps)}; use layers={len(maps)} or fewer")
        chosen = range(len(maps) - layers, len(maps))
        self.widths: dict[int, int] = {layer: maps[layer].shape[1] for layer in chosen}
        self._mean, self._deviation = (
            torch.tensor(self._model.pretrained_cfg[key], dtype=torch.float32)[:, None, None]
            for key in ("mean", "std")
        )
        # Counting starts no CUDA context, which a process that only asks for `widths` has no use for.
        gpus = torch.cuda.device_count()
        self._device = torch.device("cuda", os.getpid() % gpus) if gpus else torch.device("cpu")
        self._placed = False

    @property
    def batch_size(self) -> int:
        return min(_MOST_VIEWS, max(1, _BATCH_PIXELS[self._device.type] // self._size**2))

    def moments(self, views: Sequence[View]) -> Sums:
        """The mean and the variance of each channel of each layer, as (n_views, 2, n_channels)."""
        with _TURN:
            found = [self._on_any_device(batch) for batch in batched(views, self.batch_size, strict=False)]
        return np.concatenate([np.empty((0, 2, sum(self.widths.values()))), *found])

    def _on_any_device(self, views: Sequence[View]) -> Sums:
        if self._device.type == "cuda":
            try:
                return self._moments(views)
            except RuntimeError as error:  # the workers may be more than the GPU has memory for
                reason = str(error).partition("\n")[0]
            logging.getLogger("texpipe").warning("deep goes on without the GPU in one process: %s", reason)
            self._device, self._placed = torch.device("cpu"), False
            torch.cuda.empty_cache()
        return self._moments(views)

    def _moments(self, views: Sequence[View]) -> Sums:
        device = self._device
        if not self._placed:
            self._model.to(device, memory_format=torch.channels_last)
            self._placed = True
        with torch.inference_mode(), in_float32(device):
            pixels = torch.cat([view.pixels.expand(1, 3, -1, -1) for view in views]).to(device)
            pixels = (pixels - self._mean.to(device)) / self._deviation.to(device)
            maps = _maps(self._model, pixels.contiguous(memory_format=torch.channels_last), [*self.widths])
            valid = None
            if any(view.valid is not None for view in views):
                everywhere = torch.ones(1, 1, self._size, self._size)
                valid = torch.cat([everywhere if v.valid is None else v.valid for v in views]).to(device)
            found: Sums = torch.cat([_pooled(each, valid) for each in maps], 2).cpu().double().numpy()
        return found


def network(name: str, weights: Weights, size: int, layers: int) -> Network:
    with _TURN:
        return _network(name, weights, size, layers)


_network = lru_cache(8)(Network)


def _built(name: str, weights: Weights, size: int) -> tuple[Any, list[torch.Tensor]]:
    """The model, and every one of its maps of a grey image."""
    native = None
    try:
        config = json.loads((weights.folder / CONFIG).read_bytes())
        stated = config.get("pretrained_cfg", config)
        native = stated.get("input_size", [None])[-1]
        # The one file is named, since timm would also take a pickle from the folder.
        only = {"source": None, "file": str(weights.folder / TENSORS), "custom_load": False}
        sized: dict[str, Any] = {"img_size": size} if stated.get("fixed_input_size") else {}
        with torch.random.fork_rng([]):  # building draws weights, but the caller's numbers are its own
            model = timm.create_model(
                f"local-dir:{weights.folder}", True, pretrained_cfg_overlay=only, in_chans=3, **sized
            ).eval()
        with torch.inference_mode():
            maps = _maps(model, torch.zeros(1, 3, size, size), None)
    except MemoryError:
        raise
    except Exception as error:
        reason = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
        advice = (
            f"It was made for size={native}; try that, or check" if native not in (None, size) else "Check"
        )
        raise InputError(
            f"model={name} cannot be loaded and run at size={size} ({reason}). "
            f"{advice} that {weights.folder} holds a timm model, whole"
        ) from None
    if not all(each.isfinite().all() for each in maps):
        raise InputError(
            f"model={name} gives values that are not finite; check the weights in {weights.folder}"
        )
    return model, maps


def _token_side(model: Any) -> int:
    first = next((each for each in model.modules() if isinstance(each, torch.nn.Conv2d)), None)
    return int(first.stride[0]) if first and first.stride == first.kernel_size else 1


def _maps(model: Any, pixels: torch.Tensor, layers: list[int] | None) -> list[torch.Tensor]:
    return list(model.forward_intermediates(pixels, indices=layers, norm=True, intermediates_only=True))


def _pooled(maps: torch.Tensor, valid: torch.Tensor | None) -> torch.Tensor:
    """Each place of a map counts by the share of its pixels that is valid."""
    places = maps.flatten(2).mT
    if valid is None:
        weights = places.new_ones(len(places), 1, places.shape[1])
    else:
        weights = functional.adaptive_avg_pool2d(valid, (maps.shape[2], maps.shape[3])).flatten(2)
    weights = weights / weights.sum(2, keepdim=True)
    means = weights @ places
    return torch.cat([means, weights @ (places - means).square_()], 1)
