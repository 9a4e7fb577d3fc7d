"""The findings that the docs report on a generated machine."""

from benchmarks import cori

DAYS = 30


def test_a_reservation_drains_more_than_a_large_job():
    drains = cori.drains(cori.cori_like(0, DAYS), DAYS, maintenance=True)
    reservations = drains["reservations"]
    assert reservations["count"] == 2
    assert reservations["drain_node_hours"] / 2 > 2 * drains["drain_node_hours"] / drains["large_jobs"] > 0


def test_a_batch_drains_less_with_its_largest_job_first():
    rising, falling = (cori.drains(cori.cori_like(0, DAYS, cori.LARGE_SIZES[::way]), DAYS) for way in (1, -1))
    assert rising["large_jobs"] == falling["large_jobs"] == 30
    assert falling["drain_node_hours"] < rising["drain_node_hours"]
