"""Every sampler against the guarantee that it claims. `pgsample audit` runs the same for longer.

Seeds are fixed. Under another seed a correct sampler fails one test in 10,000.
"""

import pytest

from pgsample import sampling
from pgsample.sampling.audit.claims import all_claims

CLAIMS = all_claims()


@pytest.mark.parametrize("claim", CLAIMS, ids=[claim.sampler for claim in CLAIMS])
def test_claim(claim):
    assert claim.run(runs=2_000, rng=1).passed == claim.made


def test_every_sampler_has_a_claim():
    exported = {name: getattr(sampling, name) for name in sampling.__all__ if name != "Sampler"}
    audited = {exported.get(claim.sampler) for claim in CLAIMS}
    for kind in exported.values():
        if isinstance(kind, type) and issubclass(kind, sampling.Sampler):
            assert kind in audited
