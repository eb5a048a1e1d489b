import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public research data, which may not be redistributed with the project."""
    folder = Path(os.environ.get("RAYSEARCH_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no research data at {folder}; set RAYSEARCH_DATA")
    return folder.resolve()


@pytest.fixture(scope="module")
def private_ray():
    """A two-CPU Ray on loopback. Bare ``ray.init()`` would probe cloud metadata addresses."""
    from raysearch.scheduling import launcher

    with launcher.private_ray(num_cpus=2):
        yield
