"""Samplers and their audits. Nothing here knows of databases.

Names are imported on first use, so that only those who need Numba or SciPy wait for them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pgsample.sampling.audit.goodness_of_fit import (
        AuditResult,
        inclusion_test,
        joint_test,
        marginal_test,
        successive_probabilities,
    )
    from pgsample.sampling.base import Sampler
    from pgsample.sampling.distinct.sampler import DistinctSampler
    from pgsample.sampling.distributed.dask_collections import dask_distinct, dask_sample
    from pgsample.sampling.distributed.protocols import (
        BroadcastCoordinator,
        Offer,
        ReplyCoordinator,
        Site,
        Threshold,
    )
    from pgsample.sampling.distributed.ranges import RangeBounds, range_bounds
    from pgsample.sampling.estimate import Estimate
    from pgsample.sampling.files.sample import FileSample, sample_lines, sample_records
    from pgsample.sampling.one_call import sample
    from pgsample.sampling.uniform.classic import (
        AlgorithmL,
        AlgorithmR,
        AlgorithmS,
        AlgorithmX,
        AlgorithmZ,
    )
    from pgsample.sampling.uniform.fixed_rate import Bernoulli, Systematic
    from pgsample.sampling.uniform.reservoir import Reservoir
    from pgsample.sampling.uniform.strata import Stratified, TimeBuckets
    from pgsample.sampling.weighted.decay import ForwardDecay
    from pgsample.sampling.weighted.ebpps import EBPPS
    from pgsample.sampling.weighted.jumps import AExpJ
    from pgsample.sampling.weighted.priority import PrioritySampler
    from pgsample.sampling.weighted.successive import ARes, BottomK, WeightedReservoir
    from pgsample.sampling.weighted.varopt import AChao, VarOpt
    from pgsample.sampling.windows.chain import ChainSample
    from pgsample.sampling.windows.covering import TimestampWindow
    from pgsample.sampling.windows.pairing import RandomPairing
    from pgsample.sampling.windows.priority import PriorityWindow
    from pgsample.sampling.windows.two_buckets import SequenceWindow

_EXPORTS = {
    "audit.goodness_of_fit": (
        "AuditResult",
        "inclusion_test",
        "joint_test",
        "marginal_test",
        "successive_probabilities",
    ),
    "base": ("Sampler",),
    "distinct.sampler": ("DistinctSampler",),
    "distributed.dask_collections": ("dask_distinct", "dask_sample"),
    "distributed.protocols": (
        "BroadcastCoordinator",
        "Offer",
        "ReplyCoordinator",
        "Site",
        "Threshold",
    ),
    "distributed.ranges": ("RangeBounds", "range_bounds"),
    "estimate": ("Estimate",),
    "files.sample": ("FileSample", "sample_lines", "sample_records"),
    "one_call": ("sample",),
    "uniform.classic": ("AlgorithmL", "AlgorithmR", "AlgorithmS", "AlgorithmX", "AlgorithmZ"),
    "uniform.fixed_rate": ("Bernoulli", "Systematic"),
    "uniform.reservoir": ("Reservoir",),
    "uniform.strata": ("Stratified", "TimeBuckets"),
    "weighted.decay": ("ForwardDecay",),
    "weighted.ebpps": ("EBPPS",),
    "weighted.jumps": ("AExpJ",),
    "weighted.priority": ("PrioritySampler",),
    "weighted.successive": ("ARes", "BottomK", "WeightedReservoir"),
    "weighted.varopt": ("AChao", "VarOpt"),
    "windows.chain": ("ChainSample",),
    "windows.covering": ("TimestampWindow",),
    "windows.pairing": ("RandomPairing",),
    "windows.priority": ("PriorityWindow",),
    "windows.two_buckets": ("SequenceWindow",),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = [
    "EBPPS",
    "AChao",
    "AExpJ",
    "ARes",
    "AlgorithmL",
    "AlgorithmR",
    "AlgorithmS",
    "AlgorithmX",
    "AlgorithmZ",
    "AuditResult",
    "Bernoulli",
    "BottomK",
    "BroadcastCoordinator",
    "ChainSample",
    "DistinctSampler",
    "Estimate",
    "FileSample",
    "ForwardDecay",
    "Offer",
    "PrioritySampler",
    "PriorityWindow",
    "RandomPairing",
    "RangeBounds",
    "ReplyCoordinator",
    "Reservoir",
    "Sampler",
    "SequenceWindow",
    "Site",
    "Stratified",
    "Systematic",
    "Threshold",
    "TimeBuckets",
    "TimestampWindow",
    "VarOpt",
    "WeightedReservoir",
    "dask_distinct",
    "dask_sample",
    "inclusion_test",
    "joint_test",
    "marginal_test",
    "range_bounds",
    "sample",
    "sample_lines",
    "sample_records",
    "successive_probabilities",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
