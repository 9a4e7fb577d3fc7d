import pytest

from tests.workloads.readers.samples import NOON
from workloads import InputError
from workloads._common.dates import parse_date
from workloads._common.hostlist import expand_hostlist


@pytest.mark.parametrize(
    "text",
    [
        *("2024-01-15T12:00:00", "2024-01-15 12:00", "2024/1/15 12:00:00", "20240115T120000Z", str(NOON)),
        *("15.01.2024 12:00", "15/01/2024 12:00", "1/15/24 12:00 PM", "15-Jan-24 12:00", "January 15th, 2024 12:00 pm"),
        *("Mon Jan 15 12:00:00 2024", "Mon, 15 Jan 2024 07:00:00 -0500", "2024-01-15T17:30:00.000+05:30"),
    ],
)
def test_spellings_of_one_time(text):
    assert parse_date(text) == NOON


def test_zones():
    assert parse_date("2024-01-15T13:00:00", "Europe/Oslo") == NOON
    assert parse_date("2024-07-15T14:00:00", "europe/oslo") == NOON + 182 * 86_400
    assert parse_date("2024-01-15T12:00:00Z", "Europe/Oslo") == NOON
    assert parse_date("2024-01-15", "-12:00") == NOON
    assert parse_date("1/15/2024 12:00 AM") == NOON - 43_200


@pytest.mark.parametrize("text", ["01/02/2024", "2024-02-30", "2024-01-15T25:00", "yesterday", "", "2024-01", "7"])
def test_bad_or_ambiguous_dates(text):
    with pytest.raises(InputError, match="Write it like"):
        parse_date(text)


@pytest.mark.parametrize(
    ("text", "hosts"),
    [
        ("", ""),
        ("login", "login"),
        ("n[08-10,3],gpu1", "n08 n09 n10 n3 gpu1"),
        ("n[9-10]-ib", "n9-ib n10-ib"),
        ("r[1-2]n[0,5] x", "r1n0 r1n5 r2n0 r2n5 x"),
    ],
)
def test_host_lists(text, hosts):
    assert expand_hostlist(text) == hosts.split()


@pytest.mark.parametrize("text", ["n[1-2", "n1]", "n[]", "n[3-1]", "n[a-c]", "n[[1]]"])
def test_bad_host_lists(text):
    with pytest.raises(InputError, match="Write it like"):
        expand_hostlist(text)


@pytest.mark.parametrize("text", ["n[0-1000000]", "n[1-999999999999999999]", "a[1-999]b[1-999]c[1-999]"])
def test_huge_host_lists_are_refused_before_expanding(text):
    with pytest.raises(InputError, match="over 1,000,000 nodes"):
        expand_hostlist(text)
