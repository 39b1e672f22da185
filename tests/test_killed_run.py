"""The fit script on two real workers, of which one is killed."""

import signal

import numpy as np
import pytest
from processes import running, two_workers
from safetensors.numpy import load_file
from toy_runs import KILLED_WHILE_SAVING, SCRIPT, curve, progress_of, write_project
from toys import SCRIPTS, script


def test_workers_whose_chief_is_killed_while_saving_end_as_one_unbroken_device_does(tmp_path):
    config = write_project(tmp_path)
    run, elsewhere, unbroken = (tmp_path / name for name in ("run", "elsewhere", "unbroken"))
    command = [SCRIPTS / SCRIPT, "--config", tmp_path / "workers.yaml", "--data", tmp_path, "--out"]

    def workers(*before):
        chief, worker = two_workers()
        return running(tmp_path, ([*before, *command, run], chief), ([*command, elsewhere], worker))

    with workers("-c", KILLED_WHILE_SAVING, 3) as wait:  # That of epoch 2.
        assert script(SCRIPT, tmp_path, config, "--out", unbroken, "--profile", 2, 3).exit_code == 0
        statuses, logs = wait()
    assert statuses == [-signal.SIGKILL, 1], logs
    assert "Start every worker again" in logs[1]
    assert progress_of(run)["epochs_done"] == 1
    assert list(run.glob(".*.safetensors"))

    with workers() as wait:
        statuses, logs = wait()
    assert statuses == [0, 0], logs
    assert ("Epoch 1/3" in logs[0], "Epoch 2/3" in logs[0]) == (False, True)
    assert not elsewhere.exists()
    assert not list(run.glob(".*"))
    for file, tolerance in (("checkpoint", 1e-4), ("best/weights", 2e-3)):  # The best is float16.
        found, wanted = (load_file(x / f"{file}.safetensors") for x in (run, unbroken))
        assert found.keys() == wanted.keys()
        for name, value in wanted.items():
            np.testing.assert_allclose(found[name], value, atol=tolerance, err_msg=name)
    assert progress_of(run) == progress_of(unbroken)
    for part, tag in (("train", "epoch_loss"), ("validation", "epoch_loss")):
        assert curve(run, part, tag) == pytest.approx(curve(unbroken, part, tag), rel=1e-4)
    [profile] = unbroken.glob("logs/train/plugins/profile/*/*.xplane.pb")
    assert b"MatMul" in profile.read_bytes()
