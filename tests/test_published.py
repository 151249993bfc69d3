"""The evidences of Krog et al. 2018 (arXiv 1804.01365), through the public API."""

import pytest

from benchmarks.exactness import krog_errors


def test_the_sixteen_evidences_of_krog(real_data):
    errors = krog_errors(real_data / "krog2018")
    assert len(errors) == 16
    assert errors == pytest.approx(dict.fromkeys(errors, 0.0), abs=0.03)
