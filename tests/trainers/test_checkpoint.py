import io
import json
import os
import zipfile

import numpy as np
import pytest

from pentathlon.trainers import UCB, CheckpointError, QLearning, ThompsonSampling, load


@pytest.fixture
def path(tmp_path):
    ThompsonSampling("CandyBandit-v0", seed=0).learn(100).save(tmp_path / "model")
    return tmp_path / "model.zip"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in (members | {name: change(members[name])}).items():
            archive.writestr(member, content)


def amend(path, **changes):
    rewrite(path, "model.json", lambda content: json.dumps(json.loads(content) | changes))


def npy(array):
    content = io.BytesIO()
    np.lib.format.write_array(content, array, version=(2, 0))
    return content.getvalue()


def test_any_damage_is_reported_or_harmless(path):
    whole = path.read_bytes()
    for place in range(0, len(whole), 53):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]):
            path.write_bytes(damaged)
            try:
                model = load(path)
            except CheckpointError:
                continue
            assert model.learn(1).pulls.sum() == 101


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 99}, "newer format"),
        ({"trainer": "os.system", "algo": "os:system"}, "no registered trainer"),
        ({"env": {}}, "damaged"),
        ({"counters": {"num_timesteps": -1}}, "damaged"),
    ],
)
def test_a_newer_or_foreign_file_is_refused(path, changes, message):
    amend(path, **changes)
    with pytest.raises(CheckpointError, match=message):
        load(path)


def test_the_id_in_a_file_never_causes_an_import(path):
    rewrite(path, "model.json", lambda content: content.replace(b"CandyBandit-v0", b"this:CandyBandit-v0"))
    with pytest.raises(ValueError, match="pass env="):
        load(path).learn(1)


@pytest.mark.parametrize(
    "change",
    [
        lambda content: content.replace(b"(6,), }" + b" " * 12, b"(6000000000000,), }"),
        lambda _: npy(np.array([print] * 6)),
        lambda _: npy(np.zeros(2)),
    ],
    ids=["huge", "pickled", "too short"],
)
def test_a_bad_array_is_refused(path, change):
    rewrite(path, "model/arms.npy", change)
    with pytest.raises(CheckpointError, match="arms"):
        load(path)


def test_another_class_refuses_the_file(path):
    with pytest.raises(CheckpointError, match="ThompsonSampling model, not UCB"):
        UCB.load(path)


def test_a_failed_save_keeps_the_earlier_file(path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    model = load(path).learn(100)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert load(path).steps_trained == 100
    assert list(path.parent.iterdir()) == [path]


def test_the_environments_options_come_back(tmp_path):
    QLearning("FlapPyBird-v0", env_kwargs={"gap": 130}).save(tmp_path / "bird.v2")
    assert load(tmp_path / "bird.v2.zip").get_env().unwrapped.problem.config.gap == 130


@pytest.mark.parametrize("count", [10**12, 2**62])
def test_a_file_that_claims_a_huge_action_space_is_refused(path, count):
    rewrite(path, "spaces/0/actions/discrete.npy", lambda _: npy(np.array([count, 0])))
    with pytest.raises(ValueError, match=r"too (large|big)"):
        load(path)


def test_someone_elses_zip_is_refused(path):
    np.savez(path.with_suffix(".npz"), weights=np.zeros(3))
    with pytest.raises(CheckpointError, match="not a Pentathlon checkpoint"):
        load(path.with_suffix(".npz"))


def test_numpy_and_the_standard_library_read_what_we_write(path):
    with np.load(path) as stored:
        assert stored["model/arms"]["pulls"].sum() == 100
