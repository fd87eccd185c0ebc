"""The words by which people name splits, masks, wrapper folders and verdicts."""

import re
import unicodedata
from functools import lru_cache

_SIDES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
}
_ENDINGS = ["", *(gap + word for gap in ("", "_", "-", " ") for word in ("set", "data", "images"))]
SPLITS = {name + ending: side for name, side in _SIDES.items() for ending in _ENDINGS}

_MASK_STEMS = (
    *("mask", "msk", "label", "lbl", "gt", "groundtruth", "truth", "annotation", "annot", "anno", "ann"),
    *("segmentation", "seg", "segmap", "segmask", "labelmap", "trimap", "matte", "manual", "roi", "target"),
    *("maske", "masken", "masque", "maschera", "maschere", "mascara"),
)
MASK = frozenset(stem + plural for stem in _MASK_STEMS for plural in ("", "s"))
TOOLS = frozenset(("cp", "cellpose", "stardist", "simple"))  # as in `7_cp_masks`, `7_Simple Segmentation`
IMAGE = frozenset(("image", "images", "img", "imgs", "photo", "photos", "picture", "pictures", "pics"))
_WRAPPER = IMAGE | {
    *("data", "dataset", "files", "frames", "input", "inputs", "raw", "rgb", "jpeg", "jpg", "png", "all"),
    *("unknown", "unlabeled", "unlabelled"),
}
_SOUND = {
    *("good", "ok", "normal", "free", "healthy", "benign", "negative", "pass", "intact", "nominal"),
    *("defectfree", "nodefect", "nodefects", "nondefective", "noncracked", "uncracked"),
}
_FAULTY = {
    *("bad", "nok", "ng", "ko", "fail", "anomaly", "anomalous", "abnormal", "defect", "defects", "defective"),
    *("cracked", "damaged", "positive", "malignant", "tumour", "tumor", "cancer"),
}
GLUED = "train|test|val"  # what may precede a word for masks with no gap, as in `trainannot`
_WORD = re.compile(
    rf"(?:{GLUED})(?=(?:{'|'.join(sorted(MASK))})(?![a-z]))|" r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+"
)


@lru_cache(4096)
def words_of(name: str) -> tuple[str, ...]:
    """`JPEGImages_2` is jpeg, images and 2."""
    return tuple(word.lower() for word in _WORD.findall(name))


def as_seen(text: str) -> str:
    """Names that look the same are the same, whatever their kind of space or encoding of accents."""
    return " ".join(unicodedata.normalize("NFC", text).split()) or text


def side_of(name: str) -> str | None:
    """The side that a name such as `Training_set` or `img_val` speaks of."""
    sides = {SPLITS[word] for word in words_of(name) if word in SPLITS}
    return sides.pop() if len(sides) == 1 else None


def without_side(name: str) -> str:
    """What is left of `img_train` or `train_good` that could tell it from its counterpart."""
    return "_".join(word for word in words_of(name) if word not in SPLITS and word not in _WRAPPER)


def is_wrapper(name: str) -> bool:
    """Whether a name says only that there are images inside."""
    return bool(words := words_of(name)) and _WRAPPER.issuperset(words)


def is_sound(name: str) -> bool:
    """Whether a name is one for the class without defects."""
    return _core(name) in _SOUND


def are_verdicts(names: set[str]) -> bool:
    """Whether names read as classes. `normal` alone could be a lighting, and `free` a state."""
    cores = set(map(_core, names))
    return len(cores) > 1 and bool(cores & {"good", "ok"} or (cores & _SOUND and cores & _FAULTY))


def _core(name: str) -> str:
    return "".join(word for word in words_of(name) if word not in IMAGE)
