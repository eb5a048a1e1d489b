import pytest

from raysearch.media.faces import choose_finder


@pytest.fixture(params=["viola-jones", "yunet"])
def finder(request):
    weights = request.getfixturevalue("real_data") / "models" if request.param == "yunet" else None
    return choose_finder(request.param, weights)
