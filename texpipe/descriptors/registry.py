"""Descriptor names. Modules load on first use; other packages add theirs through an entry point."""

from functools import cache
from pkgutil import resolve_name
from traceback import format_exc

from texpipe import specs
from texpipe.descriptors.interface import Describer
from texpipe.errors import InputError, unknown

ENTRY_POINT_GROUP = "texpipe.descriptors"
DEFAULT = "robust"

_BUILT_IN = {
    "robust": "filters.robust:Robust",
    "lbp": "patterns.lbp:Lbp",
    "mbp": "patterns.mbp:Mbp",
    "ambp": "patterns.ambp:Ambp",
    "jslqp": "patterns.jslqp:Jslqp",
    "jslqp-ternary": "patterns.jslqp:JslqpTernary",
    "ltp": "patterns.ltp:Ltp",
    "clbp": "patterns.clbp:Clbp",
    "clbc": "patterns.clbp:Clbc",
    "clbc-clbp": "patterns.clbp:ClbcClbp",
    "plbp": "patterns.plbp:Plbp",
    "mrelbp": "patterns.mrelbp:Mrelbp",
    "letrist": "filters.letrist:Letrist",
    "bif": "filters.bif:Bif",
    "gabor": "filters.gabor:Gabor",
    "glcm": "cooccurrence.glcm:Glcm",
    "intensity": "cooccurrence.intensity:Intensity",
    "dns-lbp": "patterns.dns_lbp:DnsLbp",
    "lbp-var": "patterns.lbp_var:LbpVar",
    "dlbp": "patterns.dlbp:Dlbp",
    "dlbp-ngf": "patterns.dlbp:DlbpNgf",
    "dis-clbp": "patterns.dis_clbp:DisClbp",
    "vz-mr8": "textons.histograms:VzMr8",
    "vz-joint": "textons.histograms:VzJoint",
    "random-projections": "textons.histograms:RandomProjections",
    "deep": "deep.pooled:Deep",
}


def descriptor(spec: str) -> Describer:
    """The descriptor that a spec such as `ambp:rings=16x2,levels=0` names."""
    name, parameters = specs.split(spec)
    return specs.build(descriptor_class(name), name, parameters)


def names() -> list[str]:
    return list(_BUILT_IN | _plug_ins())


def descriptor_class(name: str) -> type[Describer]:
    """The class behind a name. A plug-in never replaces a built-in descriptor."""
    if name in _BUILT_IN:
        built_in: type[Describer] = resolve_name(f"texpipe.descriptors.{_BUILT_IN[name]}")
        return built_in
    home = _plug_ins().get(name)
    if home is None:
        raise unknown("descriptor", name, names())
    try:
        cls = resolve_name(home)
    except Exception as error:
        trace = "" if isinstance(error, ImportError | AttributeError) else f"\n{format_exc().rstrip()}"
        raise InputError(
            f"the plug-in {name} ({home}) cannot be loaded: {error!r}; reinstall it{trace}"
        ) from error
    declared = ("name", "summary", "citation", "revision")
    if not (isinstance(cls, type) and issubclass(cls, Describer) and all(hasattr(cls, a) for a in declared)):
        raise InputError(f"the plug-in {name} ({home}) must be a Descriptor that sets {', '.join(declared)}")
    if cls.name != name:
        # Features are stored under the class's name, and workers look the class up by it.
        raise InputError(f"the plug-in {name} ({home}) calls itself {cls.name!r}; the two names must agree")
    return cls


@cache
def _plug_ins() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {
        point.name.lower(): f"{point.module}:{point.attr}" for point in entry_points(group=ENTRY_POINT_GROUP)
    }
