import pytest

import mumd

SPACE, FOOD = "the rocket reached orbit past the telescope", "a sourdough recipe with garlic"


@pytest.fixture(scope="module")
def profiles(replayed_state):
    with mumd.Profiles(state=replayed_state) as profiles:
        yield profiles
