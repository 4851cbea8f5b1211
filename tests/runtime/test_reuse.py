from hypothesis import given
from hypothesis import strategies as st

from react_loop.runtime.reuse import Index, ReusedMap

EDITS = st.lists(st.tuples(st.integers(0, 8), st.integers(0, 2), st.lists(st.integers(0, 3), max_size=3)))


@given(EDITS)
def test_they_agree_with_reading_the_whole_list_however_it_changes(edits):
    items, index, firsts = [], Index(lambda item: item[0]), ReusedMap(lambda item: item[0])
    for at, removed, added in edits:
        items[at : at + removed] = [[key] for key in added]
        assert index.find(items, 1) == [item for item in items if item[0] == 1]
        assert firsts(items) == [item[0] for item in items]


def test_an_item_of_a_growing_list_is_read_once():
    items, indexed, mapped = [], [], []
    index, reused = Index(indexed.append), ReusedMap(mapped.append)
    for number in range(5):
        items = [*items, [number]]
        index.find(items, None)
        reused(items)
    assert indexed == mapped == items
