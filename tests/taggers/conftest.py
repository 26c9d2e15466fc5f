import pytest

from alner.taggers.loading import BUILT_IN


@pytest.fixture(params=BUILT_IN)
def new(request, tiny):
    """Makes each tagger in turn."""
    return lambda **options: BUILT_IN[request.param](**tiny[request.param] | options)
