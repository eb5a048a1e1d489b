import pyarrow.parquet as pq

from raysearch.run.trials import Trial, TrialLog


def test_a_line_cut_short_by_a_kill_costs_only_itself(tmp_path):
    log = TrialLog(tmp_path)
    log.record(Trial(trial_id="0001", stage="a", config={"depth": 1}))
    log.record(Trial(trial_id="0002", stage="a", config={"depth": "all"}))
    log.record(Trial(trial_id="0001", stage="a", config={"depth": 1}, status="finished", objective=0.5))
    with (tmp_path / "trials.jsonl").open("a") as journal:
        journal.write('{"trial_id": "0002", "sta')

    reopened = TrialLog(tmp_path)
    reopened.settle()
    reopened.record(Trial(trial_id=reopened.next_id(), stage="a", config={}))
    assert [trial.status for trial in TrialLog(tmp_path)] == ["finished", "interrupted", "running"]
    table = pq.read_table(tmp_path / "trials.parquet").to_pydict()
    assert (table["objective"], table["depth"]) == ([0.5, None], ["1", "all"])
