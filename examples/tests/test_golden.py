import golden
import pytest


def test_add_is_elementwise():
    assert golden.add([1, 2], [10, 20]) == [11, 22]


def test_add_refuses_unequal_shapes():
    with pytest.raises(ValueError):
        golden.add([1, 2], [10])
