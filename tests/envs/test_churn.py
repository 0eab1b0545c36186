import hashlib
import http.server
import json
import socket
import threading
import tracemalloc

import gymnasium
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal

from pentathlon.envs.churn import synthetic, telco
from pentathlon.envs.tables.sheet import Sheet
from pentathlon.scripts.fit_synthetic import fit
from tests.reference.churn import telco_features
from tests.support import OPTIONS


def test_the_telco_table_equals_the_plain_model_with_either_line_end(data_file, tmp_path):
    path, crlf = data_file(telco.FILE), tmp_path / "kaggle.csv"
    crlf.write_bytes(b"\r\n".join(path.read_bytes().splitlines()))
    assert hashlib.sha256(path.read_bytes()).hexdigest() == telco.SHA256
    for source in (None, crlf, pd.read_csv(path).iloc[:, ::-1]):
        env = gymnasium.make("TelcoChurn-v0", data=source)
        assert (env.problem.features.shape, env.problem.constants.cases["label"].sum()) == ((7043, 30), 1869)
        assert_allclose(env.problem.features, telco_features(path)[env.feature_names], atol=1e-5)


def test_the_synthetic_customers_are_fitted_by_the_script_and_resemble_the_real_ones(data_file):
    real, shipped = pd.read_csv(data_file(telco.FILE)), json.loads(synthetic.MODEL_FILE.read_bytes())
    fitted = fit(Sheet(real))
    assert fitted["chances"] == shipped["chances"]
    assert_allclose(fitted["coefficients"], shipped["coefficients"], atol=2e-3)
    ours, theirs = (gymnasium.make(env_id).problem for env_id in ("SyntheticChurn-v0", "TelcoChurn-v0"))
    assert_allclose(
        (np.array(ours.encoding["mean"]) - theirs.encoding["mean"]) / theirs.encoding["scale"], 0, atol=0.06
    )
    assert np.abs(np.corrcoef(ours.features.T) - np.corrcoef(theirs.features.T)).mean() < 0.03
    assert synthetic.draw_customers(20_000)[2].mean() == pytest.approx(1869 / 7043, abs=0.015)


def answers(env_id, action, copies=200_000, **options):
    batch = gymnasium.make_vec(env_id, copies, **options)
    contexts = batch.reset(seed=0)[0]
    _, rewards, _, _, info = batch.step(np.full(copies, action))
    return contexts, rewards, info["final_info"]


@pytest.mark.parametrize(("balanced", "leavers"), [(True, 1 / 2), (False, 1 / 3)])
def test_rewards_follow_the_matrix_and_the_class_is_drawn_as_asked(balanced, leavers):
    (contexts, stays, info), (_, leaves, _) = (
        answers("TelcoChurn-v0", action, balanced=balanced, **OPTIONS["TelcoChurn-v0"]) for action in (0, 1)
    )
    assert set(zip(stays, leaves, strict=True)) == {(1, -1.5), (-2, 0.5)}
    assert (stays == -2).mean() == pytest.approx(leavers, abs=0.004)
    counts = np.unique(contexts[stays == -2, -1], return_counts=True)[1]
    assert counts.std() / counts.mean() < 0.03
    assert info == {}


@pytest.mark.parametrize("balanced", [True, False])
def test_synthetic_regret_is_the_expected_loss_against_the_best_answer(balanced):
    (contexts, stays, info), (_, leaves, other) = (
        answers("SyntheticChurn-v0", action, rows=10, balanced=balanced) for action in (0, 1)
    )
    for customer in np.unique(contexts[:, -2]):
        own = contexts[:, -2] == customer
        means = np.array([stays[own].mean(), leaves[own].mean()])
        assert [info["regret"][own][0], other["regret"][own][0]] == pytest.approx(means.max() - means, abs=0.06)


def test_the_split_is_disjoint_and_scaled_by_the_training_rows():
    table = pd.DataFrame({"x": np.arange(100) ** 1.5, "y": ["a"] * 80 + ["b"] * 20})
    train, test = (
        gymnasium.make("TableBandit-v0", data=table, target="y", split=one).problem for one in ("train", "test")
    )
    assert (len(train.features), len(test.features)) == (79, 21)
    assert not set(train.features.ravel()) & set(test.features.ravel())
    assert [train.features.mean(), train.features.std()] == pytest.approx([0, 1], abs=1e-6)
    assert train.encoding == test.encoding


@pytest.mark.parametrize(("field", "value"), [("row", 10), ("row", -1), ("label", 2), ("action", 2)])
def test_a_stored_state_that_points_outside_the_table_is_refused(field, value):
    env = gymnasium.make("SyntheticChurn-v0", rows=10)
    env.reset(seed=0)
    env.problem.check_states(states := env.states.copy())
    states[field] = value
    with pytest.raises(ValueError, match=f"{field} must lie"):
        env.problem.check_states(states)


def test_synthetic_customers_take_little_more_memory_than_their_features():
    gymnasium.make("SyntheticChurn-v0", rows=10)
    tracemalloc.start()
    try:
        features = gymnasium.make("SyntheticChurn-v0", rows=200_000).problem.features
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 3 * features.nbytes


def test_a_state_cannot_point_into_another_table():
    large, small = (gymnasium.make("SyntheticChurn-v0", rows=rows) for rows in (500, 10))
    large.reset()
    with pytest.raises(ValueError, match="same options"):
        small.set_state(large.get_state())


class TestDownload:
    @pytest.fixture
    def server(self, monkeypatch, tmp_path):
        """A loopback server in place of GitHub. `cut` makes it hang up halfway."""
        content = OPTIONS["TelcoChurn-v0"]["data"].to_csv(index=False).encode()

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                server.requests += 1
                self.send_response(200)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content[: len(content) // 2] if server.cut else content)

        with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
            server.requests, server.cut = 0, False
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            monkeypatch.setattr(telco, "URL", f"http://127.0.0.1:{server.server_port}/{telco.FILE}")
            monkeypatch.setattr(telco, "SHA256", hashlib.sha256(content).hexdigest())
            monkeypatch.setattr(telco, "cache_folder", lambda: tmp_path)
            monkeypatch.delenv("PENTATHLON_DATA", raising=False)
            monkeypatch.setenv("no_proxy", "127.0.0.1")
            yield server
            server.shutdown()

    def test_it_happens_once(self, server):
        first, second = (gymnasium.make("TelcoChurn-v0").problem.features for _ in range(2))
        assert_equal(first, second)
        assert (len(first), server.requests) == (60, 1)

    @pytest.mark.parametrize("fault", ["wrong checksum", "cut connection", "no server"])
    def test_a_failure_says_what_to_fetch_and_keeps_nothing(self, server, fault, monkeypatch, tmp_path):
        server.cut = fault == "cut connection"
        if fault == "wrong checksum":
            monkeypatch.setattr(telco, "SHA256", "0" * 64)
        with socket.socket() as silent:
            silent.bind(("127.0.0.1", 0))
            if fault == "no server":
                monkeypatch.setattr(telco, "URL", f"http://127.0.0.1:{silent.getsockname()[1]}/{telco.FILE}")
            with pytest.raises(OSError, match=f"Fetch {telco.URL} and put it at .*{telco.FILE}"):
                gymnasium.make("TelcoChurn-v0")
        assert not [path for path in tmp_path.rglob("*") if path.is_file()]
