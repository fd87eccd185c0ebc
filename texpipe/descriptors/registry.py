"""Descriptor names. Modules load on first use; other packages add theirs through an entry point."""

from functools import cache
from importlib import import_module

from texpipe import specs
from texpipe.descriptors.base import Descriptor
from texpipe.errors import unknown

ENTRY_POINT_GROUP = "texpipe.descriptors"
DEFAULT = "robust"

_BUILT_IN = {
    "robust": "robust:Robust",
    "lbp": "lbp:Lbp",
    "mbp": "mbp:Mbp",
    "ambp": "ambp:Ambp",
    "jslqp": "jslqp:Jslqp",
    "jslqp-ternary": "jslqp:JslqpTernary",
    "ltp": "ltp:Ltp",
    "clbp": "clbp:Clbp",
    "clbc": "clbp:Clbc",
    "clbc-clbp": "clbp:ClbcClbp",
    "plbp": "plbp:Plbp",
    "mrelbp": "mrelbp:Mrelbp",
    "letrist": "letrist:Letrist",
    "bif": "bif:Bif",
    "gabor": "gabor:Gabor",
    "dns-lbp": "dns_lbp:DnsLbp",
    "lbp-var": "lbp_var:LbpVar",
    "dlbp": "dlbp:Dlbp",
    "dlbp-ngf": "dlbp:DlbpNgf",
    "dis-clbp": "dis_clbp:DisClbp",
    "vz-mr8": "textons:VzMr8",
    "vz-joint": "textons:VzJoint",
    "random-projections": "textons:RandomProjections",
}


def descriptor(spec: str) -> Descriptor:
    """The descriptor that a spec such as `ambp:rings=16x2,levels=0` names."""
    name, parameters = specs.split(spec)
    return specs.build(descriptor_class(name), name, parameters)


def names() -> list[str]:
    return list(_BUILT_IN | _plug_ins())


def descriptor_class(name: str) -> type[Descriptor]:
    home = f"texpipe.descriptors.{_BUILT_IN[name]}" if name in _BUILT_IN else _plug_ins().get(name)
    if home is None:
        raise unknown("descriptor", name, names())
    module, _, attribute = home.partition(":")
    cls: type[Descriptor] = getattr(import_module(module), attribute)
    return cls


@cache
def _plug_ins() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=ENTRY_POINT_GROUP)}
