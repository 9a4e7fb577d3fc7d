import pytest
from hypothesis import given, strategies as st

from workloads._common.hostlist import compress_hostlist, expand_hostlist, name_order


@pytest.mark.parametrize("text", ["n[08-11,13]", "n[8-11]", "login,n1,r2i4n[0-1]", "b[1-2],a[3,1]"])
def test_a_list_is_written_as_slurm_writes_it(text):
    assert compress_hostlist(expand_hostlist(text)) == text


@given(st.lists(st.text("n019", min_size=1, max_size=4), max_size=8))
def test_a_compressed_list_expands_to_its_names(hosts):
    assert expand_hostlist(compress_hostlist(hosts)) == hosts


def test_names_sort_by_their_numbers():
    assert sorted(["n10", "r10n1", "n9", "r2n3", "a"], key=name_order) == ["a", "n9", "n10", "r2n3", "r10n1"]
