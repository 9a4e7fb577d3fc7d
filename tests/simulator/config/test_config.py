import pytest

from simulator import run
from simulator.config.loading import dump_config, load_config, parse_setting
from workloads import InputError
from workloads._common.units import parse_duration, parse_memory

JOBS = "workload: {jobs: [{run: 10, nodes: 1}]}\ncluster: {nodes: 2}\n"


@pytest.fixture
def config_file(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "site.yaml"
        path.write_text(text, encoding=encoding, newline="")
        return path

    return write


@pytest.mark.parametrize(
    ("text", "seconds"),
    [(90, 90), ("90m", 5400), ("12H", 43200), ("1-00:00:30", 86430), ("1:30:00", 5400), ("2w", 1209600)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(("text", "megabytes"), [(512, 512), ("2GB", 2048), ("2 GiB", 2048), ("1t", 1024**2)])
def test_memory_sizes(text, megabytes):
    assert parse_memory(text) == megabytes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("clutser: {}", "site.yaml: clutser: unknown key. Did you mean 'cluster'?"),
        ("cluster: {groups: [{nodes: 2, core: 4}]}", r"cluster.groups\[0\].core: unknown key. Did you mean 'cores'?"),
        ("cluster: {nodes: 0}", "cluster.nodes: Expected `int` >= 1"),
        ("cluster: {placement: packed}", "Did you mean 'pack'?"),
        ("cluster: {nodes: 2, groups: [{nodes: 2}]}", "cluster: give `groups`, or `nodes`"),
        (
            "cluster: {reservations: [{start: 0, duration: 1:30}]}",
            r"reservations\[0\].duration: '1:30' is not a duration",
        ),
        ("cluster: {reservations: [{start: 0, duration: 2h, every: 1h}]}", "`every` must be longer"),
        ("seed: 1\nseed: 2", "site.yaml, line 2: the key 'seed' is given twice"),
        ("policy: [easy", "site.yaml, line 1"),
        ("version: 2", "Upgrade"),
        ("just words", "is not a config"),
        ("a: &a [*a]", "nested more than"),
        ("a: " + "[" * 1000 + "]" * 1000, "not YAML that can be read"),
        ("seed: !!python/object/apply:os.getpid []", "could not determine a constructor"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]\n" for n in range(12)),
            "expands to more than 1,000,000 values",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_config_names_the_key_or_line(config_file, text, message):
    with pytest.raises(InputError, match=message):
        load_config(config_file(text))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"policy": "eazy"}, "unknown policy 'eazy'. Did you mean 'easy'?"),
        ({"policy.dept": 2}, "policy.dept: unknown key. Did you mean 'depth'?"),
        ({"policy.order": "shortset"}, "Did you mean 'shortest'?"),
        ({"slowdown": "treshold"}, "Did you mean 'threshold'?"),
        ({"cluster.nodes.many": 1}, "is a single value"),
        ({"workload.jobs.3.run": 1}, "list of 1"),
        ({"workload.jobs.0.node": 1}, r"workload.jobs\[0\].node: unknown key. Did you mean 'nodes'?"),
        ({"workload.jobs.0.nodes": 3}, r"No job of listed jobs can run \(1 larger than the machine\)"),
        ({"cluster.nodes": 10**9}, "more than 10,000,000 nodes"),
        ({"cluster.nodes": None}, "Give --nodes"),
        ({"cluster.reservations": [{"start": "2024-01-01", "duration": 1}]}, "has no dates"),
        ({"cluster.reservations": [{"start": 0, "duration": 1, "nodes": 3}]}, "the machine has 2 nodes"),
    ],
)
def test_bad_settings(config_file, settings, message):
    with pytest.raises(InputError, match=message):
        run(config_file(JOBS), settings)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows(config_file, encoding):
    assert load_config(config_file(JOBS.replace("\n", "\r\n"), encoding)) == load_config(config_file(JOBS))


def test_paths_are_relative_to_their_config_or_else_to_the_working_folder(config_file, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    path = config_file("workload: {trace: log.swf}\npolicy: {name: ceil, base: my.py:Mine}")
    config = load_config(path)
    assert config.workload.trace == str(tmp_path / "log.swf")
    assert config.policy["base"] == f"{tmp_path / 'my.py'}:Mine"
    assert load_config(path, {"workload.trace": "log.swf"}).workload.trace == str(tmp_path / "elsewhere/log.swf")


def test_a_config_survives_being_written_and_read(config_file):
    settings = dict(
        map(
            parse_setting,
            [
                "cluster.reservations=[{start: 2024-03-01, duration: 1:30:00, users: [no, 010, 7, '1e3']}]",
                "policy.depth=all",
            ],
        )
    )
    config = load_config(config_file(JOBS), settings)
    assert config.cluster.reservations[0].users == ("no", "010", "7", "1e3")
    assert config.cluster.reservations[0].duration == 5400
    assert config.policy == {"name": "easy", "depth": "all"}
    assert load_config(config_file(dump_config(config))) == config
