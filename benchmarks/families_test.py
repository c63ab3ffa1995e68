import json

import pytest

from benchmarks import families
from benchmarks.family_cases import CASES, SIZES, scan_steps, sort_steps
from testing import engines
from testing.net import Net

BY_NAME = {case.name: case for case in CASES}
PEAKS = {"dispatch_us": 2, "gb_per_s": 4000, "gflop_per_s": 60_000}


@pytest.mark.parametrize(
    "size, flops, steps, floor", [(0, 0, 1, 2), (4e9, 6e9, 1, 1002), (4e6, 6e10, 1, 1002), (4e6, 0, 50, 101)]
)
def test_a_floor_is_its_steps_plus_the_slower_of_bytes_and_arithmetic(size, flops, steps, floor):
    assert families.floor_us({"bytes": size, "flops": flops, "steps": steps}, PEAKS) == pytest.approx(floor)


def test_dependent_steps():
    assert [scan_steps(n) for n in (1, 1024, 1025, 2**20, 2**20 + 1)] == [1, 1, 3, 3, 5]
    assert [sort_steps(n) for n in (1, 1024, 1025, 2048, 2049, 16_384)] == [1, 1, 2, 2, 3, 5]


@pytest.mark.parametrize("kind, data, weights, bias", [("float32", 4, 4, 4), ("fp16", 4, 2, 2), ("int8", 1, 1, 4)])
def test_the_work_of_a_dense_layer(kind, data, weights, bias):
    case, net = BY_NAME[f"dense-small-{kind}"], Net()
    assert case.build(net).flops == 2 * 8 * 128 * 64
    assert families.bytes_read(case, net) == 8 * 128 * data + 64 * 128 * weights + 64 * bias


def test_every_family_has_each_size_once():
    assert len(BY_NAME) == len(CASES) == len(SIZES) * len({(case.family, case.kind) for case in CASES})


def test_the_cpu_runs_every_small_case_as_written(tmp_path):
    assert families.main(["--only=-small-", f"--write={tmp_path}"]) == 0
    assert len(list(tmp_path.iterdir())) == len(CASES) / len(SIZES)
    for path in tmp_path.iterdir():
        BY_NAME[path.stem].build(net := Net())
        assert engines.Cpu(path.read_bytes())(net.sample_inputs())[0].any(), path.stem


def test_cases_are_checked_timed_and_ranked(tmp_path, capsys):
    only = "(add|lstm)-small-f|add-large-float32"
    assert families.main(["--only", only, "--scale=0.01", "--jobs=1", f"--out={tmp_path}"]) == 0
    rows = {row["name"]: row for row in json.loads((tmp_path / "families.json").read_text())["cases"]}
    assert rows["add-small-float32"]["bytes"] == 3 * 4 * 16 * 16 * 32
    assert rows["add-large-float32"]["shapes"] == [[1, 128, 128, 64]] * 2
    assert (
        sum(kernel["count"] for kernel in rows["lstm-small-fp16"]["kernels"]) == rows["lstm-small-fp16"]["dispatches"]
    )
    listed = [line.split()[1] for line in capsys.readouterr().out.splitlines() if line.endswith(" |")][1:]
    assert listed == sorted(rows, key=lambda name: rows[name]["floor_us"] / rows[name]["us"])
