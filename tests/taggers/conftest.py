import pytest

from alner import registry


@pytest.fixture(params=registry.taggers)
def new(request, tiny):
    """Makes each tagger in turn."""
    return lambda **options: registry.taggers[request.param](**tiny[request.param] | options)
