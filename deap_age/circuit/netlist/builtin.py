"""The transistors of the AGE paper. The values are from Philips Semiconductors' library of 1996."""

from .parts import Model

_VALUES = {
    "is": (1.822e-14, 2.014e-14),
    "nf": (0.9932, 0.9974),
    "ise": (2.894e-16, 6.578e-15),
    "ne": (1.4, 1.45),
    "bf": (324.4, 315.3),
    "ikf": (0.109, 0.079),
    "vaf": (82.0, 39.15),
    "nr": (0.9931, 0.9952),
    "isc": (9.982e-12, 1.633e-14),
    "nc": (1.763, 1.15),
    "br": (8.29, 8.68),
    "ikr": (0.09, 0.09),
    "var": (17.9, 9.5),
    "rb": (10.0, 10.0),
    "irb": (5e-6, 5e-6),
    "rbm": (5.0, 5e-6),
    "re": (0.649, 0.663),
    "rc": (0.7014, 0.718),
    "xtb": (0.0, 0.0),
    "eg": (1.11, 1.11),
    "xti": (3.0, 3.0),
    "cje": (1.244e-11, 1.135e-11),
    "vje": (0.7579, 0.7071),
    "mje": (0.3656, 0.3808),
    "tf": (4.908e-10, 6.546e-10),
    "xtf": (9.51, 5.387),
    "vtf": (2.927, 6.245),
    "itf": (0.3131, 0.2108),
    "cjc": (3.347e-12, 6.395e-12),
    "vjc": (0.5463, 0.4951),
    "mjc": (0.391, 0.44),
    "xcjc": (0.6193, 0.6288),
    "tr": (9e-8, 5.5e-8),
    "fc": (0.979, 0.9059),
}

BC846B = Model("BC846B", "npn", {key: npn for key, (npn, _) in _VALUES.items()})
BC856B = Model("BC856B", "pnp", {key: pnp for key, (_, pnp) in _VALUES.items()})

BUILT_IN = {model.name.lower(): model for model in (BC846B, BC856B)}
