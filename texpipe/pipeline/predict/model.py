"""A trained model: everything between an image and a decision, with no need of a store or a cluster."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import tee
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe.descriptors.fitted import Fitted
from texpipe.descriptors.interface import Describer
from texpipe.errors import ImageError, InputError, NothingValid
from texpipe.evaluation.samples import Integers
from texpipe.images.opening import Source
from texpipe.images.picture import Decoded, Picture
from texpipe.models.calibration import Calibration, Verdicts
from texpipe.models.interface import BLOCK_ROWS, Arrays, Classifier, Features, Scorer
from texpipe.models.registry import classifier
from texpipe.pipeline.outputs import check_output
from texpipe.pipeline.predict import model_file
from texpipe.recipes import road
from texpipe.recipes.patches import corners
from texpipe.recipes.queue import rows_of
from texpipe.recipes.recipe import Json, Outdated, Recipe


class Prediction(NamedTuple):
    """The decision on an image. From a model of patches, each field is an array with an item for each."""

    predicted: Any  # the best class as text, even for an unknown image; or a number
    confidence: Any  # the chance that it is right, from 0 to 1
    novelty: Any  # higher is stranger
    unknown: Any  # whether the novelty is past the model's threshold
    nearest: Any  # the id of the most similar training image
    top: Integers | None = None
    left: Integers | None = None


@dataclass(frozen=True, eq=False)
class TrainingImages:
    """Those whose rows the scorer keeps, to show beside the images that resemble them."""

    ids: list[str]
    labels: list[str]
    owners: Integers  # the image of each of the scorer's rows. Degraded copies share theirs
    jpegs: NDArray[np.uint8]  # thumbnails, end to end
    ends: Integers
    keys: NDArray[np.uint64]  # of all images trained on, kept or not; sorted

    def picture(self, image: int) -> bytes:
        """Empty if the model has none of that image."""
        return self.jpegs[self.ends[image - 1] if image else 0 : self.ends[image]].tobytes()


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """What `texpipe.train` and `texpipe.load_model` return."""

    classes: tuple[str, ...]  # none if it predicts a number
    target: str | None  # the name of that number
    estimate: Json | None  # the figures of held-out training images; None if none could be held out
    recipes: tuple[Recipe, ...] = field(repr=False)
    classifier: Classifier = field(repr=False)
    scorer: Scorer = field(repr=False)
    calibration: Calibration = field(repr=False)
    training: TrainingImages = field(repr=False)
    provenance: Json = field(repr=False)

    def predict(self, image: Source | ArrayLike, mask: Source | ArrayLike | None = None) -> Prediction:
        """The decision on a file or an array, in this process. `mask` is true where pixels count."""
        first = self.recipes[0]
        with road.opened(image, mask, self.recipes) as pixels:
            if first.patch is None:
                rows = [road.row_of(recipe, pixels)[None] for recipe in self.recipes]
                return Prediction(*(column.item() for column in self._decided(rows)))
            blocks = [(*self._decided(rows), *at.T) for rows, at in self._patches(pixels, first.patch)]
        if not blocks:
            raise ImageError("every patch of the image is empty: it has too few valid pixels")
        return Prediction(*map(np.concatenate, zip(*blocks, strict=True)))

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write one file. It replaces an earlier model, but any other file only with `overwrite`."""
        check_output(Path(path), model_file.is_model, overwrite=overwrite)
        training = self.training
        about = {
            "classes": self.classes,
            "target": self.target,
            "estimate": self.estimate,
            "recipes": [recipe.as_json() for recipe in self.recipes],
            "classifier": self.classifier.spec,
            "calibration": asdict(self.calibration),
            "provenance": self.provenance,
            "training": {"ids": training.ids, "labels": training.labels},
        }
        folders = {
            "scorer": self.scorer.arrays(),
            "training": {
                name: value for name, value in vars(training).items() if not isinstance(value, list)
            },
        }
        for number, recipe in enumerate(self.recipes):
            if isinstance(recipe.descriptor, Fitted):
                folders[f"descriptor{number}"] = recipe.descriptor.learned
            if "code" in recipe.terms:
                folders[f"plug-in{number}"] = {"sample": _sample_row(recipe.descriptor)}
        arrays = {f"{folder}/{name}": each for folder, own in folders.items() for name, each in own.items()}
        model_file.write(Path(path), about, arrays)

    def images_of(self, rows: Integers) -> Integers:
        """The positions among `training` of some rows that the scorer keeps."""
        return self.training.owners[np.searchsorted(self.scorer.rows, rows)]

    def named(self, verdicts: Verdicts) -> tuple[NDArray[Any], ...]:
        """The fields of a `Prediction`, with names in place of positions."""
        classes, ids, nearest = self.classes, self.training.ids, self.images_of(verdicts.nearest)
        predicted = verdicts.predicted
        return (
            np.array([classes[each] for each in predicted.tolist()], object) if classes else predicted,
            verdicts.confidence,
            verdicts.novelty,
            verdicts.unknown,
            np.array([ids[each] for each in nearest.tolist()], object),
        )

    def _decided(self, features: Features) -> tuple[NDArray[Any], ...]:
        return self.named(self.calibration.verdicts(self.scorer.score(features)))

    def _patches(self, image: Decoded | Picture, size: int) -> Iterator[tuple[Features, Integers]]:
        """The rows of the patches that are not empty, and their corners, a block at a time."""
        everywhere = corners(*image.shape, size, self.recipes[0].stride).T
        colour = any(recipe.descriptor.keeps_channels for recipe in self.recipes)
        for block in np.split(everywhere, range(BLOCK_ROWS, len(everywhere), BLOCK_ROWS)):
            rows, kept = [], []
            copies = tee(road.patches(image, block, size, colour=colour), len(self.recipes))
            for corner, *own in zip(block, *map(rows_of, self.recipes, copies, strict=True), strict=True):
                error = next((each for each in own if isinstance(each, Exception)), None)
                if error is None:
                    rows.append(own)
                    kept.append(corner)
                elif not isinstance(error, NothingValid):
                    raise error
            if rows:
                yield [np.array(each) for each in zip(*rows, strict=True)], np.array(kept)


def load_model(path: str | os.PathLike[str]) -> TrainedModel:
    """The model in a file that `texpipe train` or `TrainedModel.save` wrote."""
    about, arrays = model_file.read(path := Path(path))

    def folder(name: str) -> Arrays:
        return {key.partition("/")[2]: each for key, each in arrays.items() if key.startswith(f"{name}/")}

    with model_file.damage_explained(path):
        try:
            recipes = [
                _recipe(each, folder(f"descriptor{n}"), folder(f"plug-in{n}").get("sample"))
                for n, each in enumerate(about["recipes"])
            ]
            method = classifier(about["classifier"])
        except Outdated as error:
            raise InputError(f"{path} was trained with {error}; install that, or train again") from None
        except InputError as error:
            raise InputError(f"{path} needs what is not installed here: {error}") from None
        model = TrainedModel(
            classes=tuple(about["classes"]),
            target=about["target"],
            estimate=about["estimate"],
            recipes=tuple(recipes),
            classifier=method,
            scorer=method.restore(folder("scorer")),
            calibration=Calibration(**about["calibration"]),
            training=TrainingImages(**(about["training"] | dict(folder("training")))),
            provenance=about["provenance"],
        )
        # Parts that do not fit each other show now, and not as a worker's traceback.
        model._decided([np.ones((1, recipe.descriptor.n_bins), np.float32) for recipe in recipes])
    return model


def _recipe(saved: Json, learned: Arrays, sample: NDArray[np.float32] | None) -> Recipe:
    """A model outlives repairs to the reading of images, and edits that keep a plug-in's features."""
    recipe = Recipe.from_json(saved, learned or None, ignoring=("decoding", "code"))
    if sample is not None and saved["code"] != recipe.terms.get("code"):
        row = _sample_row(recipe.descriptor)
        if row.shape != sample.shape or not np.allclose(row, sample, rtol=1e-4, atol=1e-6, equal_nan=True):
            raise Outdated(f"a version of the plug-in {recipe.descriptor.name} that gave other features")
    return recipe


def _sample_row(method: Describer) -> NDArray[np.float32]:
    """The features of a fixed image, which model files hold; none if the descriptor refuses it."""
    noise = np.frombuffer(hashlib.shake_128(b"").digest(256 * 256 * 3), np.uint8).reshape(256, 256, 3)
    image = (noise * np.arange(256)[:, None, None] // 255).astype(np.uint8)
    try:
        return method.describe(image if method.keeps_channels else image[..., 0])
    except ImageError:
        return np.empty(0, np.float32)
