import numpy as np
import pytest
from hypothesis import given, strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg

from simulator import load_result, simulate
from simulator.display.style import distinct, plain
from simulator.report.gantt_boxes import Boxes, boxes_of, paint
from simulator.report.gantt_plot import close_up_span, gantt_figure
from simulator.report.run_plots import step_means, step_peaks, utilization_figure, wait_classes
from tests.simulator.report.pages import words_in
from tests.support import jobs
from workloads._common.usage import Usage

WHITE, BLUE, ORANGE = (255, 255, 255), (0, 114, 178), (230, 159, 0)


def colours_at(figure, panel, *points):
    """The pixels that the reader sees at some (x, y) of a panel."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1]
    places = figure.axes[panel].transData.transform(points).astype(int)
    return [tuple(pixels[y, x, :3].tolist()) for x, y in places]


def test_steps_keep_the_area_and_the_briefest_peak():
    # 2 over [0, 15), and 6 more over [12, 13).
    usage = Usage.of(np.array([0.0, 12.0]), np.array([15.0, 13.0]), np.array([2, 6]))
    edges = np.array([0.0, 10, 20, 30])
    assert step_means(usage, edges).tolist() == [2, 1.6, 0]
    assert step_peaks(usage, edges).tolist() == [2, 8, 0]


def test_a_level_that_begins_on_an_edge_belongs_to_the_later_step():
    assert step_peaks(Usage.of(np.array([10.0]), np.array([20.0])), np.array([0.0, 10, 20, 30])).tolist() == [0, 1, 0]


def test_wait_classes_include_their_upper_end():
    classes = wait_classes(np.array([0, 0, 60, 61, 180, 1000.0]))
    assert list(classes.items()) == [
        ("no wait", 2),
        ("30 s\nto 1 min", 1),
        ("1–3 min", 2),
        ("3–10 min", 0),
        ("10–30 min", 1),
    ]


def test_waits_of_every_magnitude_fit_in_a_dozen_classes():
    classes = wait_classes(np.array([0.001, 5, 1e9]))
    assert len(classes) == 12
    assert {name: count for name, count in classes.items() if count} == {"up to\n1 h": 2, "over\n30 d": 1}


@given(st.lists(st.tuples(*[st.integers(0, 12)] * 4, st.integers(1, 9)), min_size=1, max_size=6))
def test_painting_equals_averaging_a_finer_grid(drawn):
    start, end = np.sort([box[:2] for box in drawn]).T
    bottom, top = np.sort([box[2:4] for box in drawn]).T
    values = np.array([box[4] for box in drawn])
    fine = np.zeros((2, 12, 12))
    for index, value in enumerate(values):
        fine[:, bottom[index] : top[index], start[index] : end[index]] += np.array([1, value])[:, None, None]
    cover, total = fine.reshape(2, 3, 4, 4, 3).mean(axis=(2, 4))

    boxes = Boxes(np.arange(len(drawn)), start, end, bottom, top, np.ones(len(drawn)))
    covered, mean = paint(boxes, values, (0, 12), 12, (3, 4))
    assert covered == pytest.approx(cover, abs=1e-9)
    assert covered * mean == pytest.approx(total, abs=1e-9)


@pytest.mark.parametrize("nodes", [2, 100])  # jobs are stacked within a few nodes, and blended on many
def test_the_gantt_chart_of_shared_nodes_is_as_full_as_the_machine(nodes, tmp_path):
    workload = jobs([0, 0, 0], [10, 5, 10], [1, 1, 1], cores=[1, 2, 4])
    result = simulate(workload, cluster={"nodes": nodes, "cores_per_node": 4, "shared": True})
    result.save(tmp_path)
    for schedule in (result.schedule, load_result(tmp_path).schedule):
        covered, _ = paint(boxes_of(schedule, 0, 10), np.ones(3), (0, 10), nodes, (nodes, 2))
        assert covered[:2] == pytest.approx(np.array([[3 / 4, 1 / 4], [1, 1]]))
        assert covered.sum() == pytest.approx(3)


def test_jobs_that_share_a_node_do_not_overlap():
    result = simulate(
        jobs([0, 0], [9, 9], [1, 1], cores=[1, 2]), cluster={"nodes": 1, "cores_per_node": 4, "shared": True}
    )
    boxes = boxes_of(result.schedule, 0, 9)
    assert (boxes.bottom.tolist(), boxes.top.tolist()) == ([0, 0.25], [0.25, 0.75])


@pytest.fixture(scope="module")
def drained():
    """On 4 nodes: 2 run until 40, a reservation lasts until 60, and then all 4 run until 100."""
    cluster = {"nodes": 4, "reservations": [{"start": 40, "duration": 20}]}
    return simulate(jobs([0, 10], [40, 40], [2, 4]), cluster=cluster, settings={"metrics.window.end": 80}).schedule


def test_the_gantt_chart_shows_jobs_idle_nodes_reservations_and_the_window(drained):
    figure = gantt_figure(drained)
    small, idle, reserved, large, unmeasured = colours_at(figure, 0, (5, 1), (5, 3), (50, 3), (70, 3), (90, 3))
    assert idle == WHITE
    assert len({small, idle, reserved, large}) == 4
    assert len(set(reserved)) == 1  # grey
    assert sum(large) < sum(unmeasured) < sum(WHITE)
    assert {"Reservation", "Measurement window"} <= words_in(figure)
    assert {text.get_text(): text.get_position() for text in figure.axes[0].texts} == {"1": (20, 0.5), "2": (80, 1.5)}


def test_utilization_and_queue_are_drawn_at_their_levels(drained):
    figure = utilization_figure(drained)
    assert colours_at(figure, 0, (25, 0.45), (25, 0.55), (70, 0.95)) == [BLUE, WHITE, BLUE]
    assert colours_at(figure, 1, (5, 0.5), (25, 0.9), (70, 0.5)) == [WHITE, ORANGE, WHITE]


def test_a_crowded_chart_gets_a_close_up_of_the_longest_queue():
    submit = [*range(0, 10_000, 10), *[7000] * 5]
    schedule = simulate(jobs(submit, [5] * len(submit), [1] * len(submit)), cluster={"nodes": 1}).schedule
    start, end = close_up_span(schedule)
    assert 6000 < start < 7000 < end < 8000
    assert "Utilization, mean of each 60 s" in words_in(utilization_figure(schedule))


def test_long_names_stay_apart_in_a_legend():
    ends, middles = ["x" * 80 + end for end in "ab"], ["x" * 40 + middle + "x" * 40 for middle in "ab"]
    assert [plain(name)[-1] for name in ends] == ["a", "b"]
    assert len(set(distinct([plain(name) for name in middles]))) == 2
