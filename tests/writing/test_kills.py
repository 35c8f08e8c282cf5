import pytest

from benchmarks import kills


@pytest.mark.parametrize("job", [kills.ingest, kills.train])
def test_a_rerun_after_sigkill_equals_an_undisturbed_run(job, tmp_path):
    assert [wrong for _, wrong in kills.trials(job, tmp_path, kills=2, products=30)] == [[], []]
