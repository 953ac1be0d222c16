import pytest

from support.folders import folder
from support.labelling import stub_verdict
from support.servers import StubJudge
from sureval_core._labels import _draws

__all__ = ["folder"]


@pytest.fixture(autouse=True)
def same_draws(monkeypatch):
    """The default seed comes from the run's id, which is random."""
    monkeypatch.setattr(_draws, "default_seed", lambda run_id, criterion: 123_456_789)


@pytest.fixture
def server():
    with StubJudge(stub_verdict) as stub:
        yield stub
