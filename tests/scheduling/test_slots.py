import pytest
from hypothesis import given
from hypothesis import strategies as st

from raysearch import UsageError
from raysearch.scheduling.slots import Slots


def node(cpus, gpus=0, gibibytes=256):
    return {"CPU": cpus, "memory": gibibytes << 30} | ({"GPU": gpus} if gpus else {})


@pytest.mark.parametrize(
    ("nodes", "most", "whole", "expected"),
    [
        ([node(2)], None, False, Slots(2, 1, 0)),
        ([node(16)], 4, False, Slots(4, 4, 0)),
        ([node(16, gibibytes=4)], None, False, Slots(4, 4, 0)),
        ([node(16, 1)], None, False, Slots(4, 4, 0.25)),
        ([node(4), node(16, 2)], None, True, Slots(2, 8, 1)),
    ],
)
def test_slots_fill_the_hardware(nodes, most, whole, expected):
    assert Slots.of_nodes(nodes, most, whole) == expected


@given(
    st.lists(
        st.builds(node, st.integers(1, 64), st.integers(0, 4), st.integers(0, 64)), min_size=1, max_size=4
    ),
    st.none() | st.integers(1, 50),
    st.booleans(),
)
def test_all_slots_can_run_at_once(nodes, most, whole):
    slots = Slots.of_nodes(nodes, most, whole)
    room = sum(
        min(n["CPU"] // slots.cpus, n.get("GPU", 0) // slots.gpus if slots.gpus else 999) for n in nodes
    )
    assert 1 <= slots.count <= room


def test_a_cluster_without_cpus_is_refused():
    with pytest.raises(UsageError, match="needs 1 CPU"):
        Slots.of_nodes([node(0)], None, False)
