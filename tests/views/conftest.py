import pytest

from support.views import Runner


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)
