import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_i2i.config.common import Train
from tf_i2i.errors import UserError
from tf_i2i.training.cluster import Cluster, read_cluster
from tf_i2i.training.devices import automatic_precision, device_count


@given(st.integers(1, 8), st.integers(1, 32), st.integers(1, 3))
def test_a_run_takes_the_most_gpus_that_divide_its_share(gpus, share, workers):
    count = device_count(gpus, Train(batch_size=share * workers), Cluster(workers))
    assert count <= gpus and share % count == 0
    assert all(share % more for more in range(count + 1, gpus + 1))


def test_an_explicit_count_is_kept_or_refused():
    assert device_count(0, Train(batch_size=8), Cluster()) == 1
    assert device_count(4, Train(batch_size=8, devices=2), Cluster()) == 2
    with pytest.raises(UserError, match="has 1 GPU"):
        device_count(1, Train(batch_size=8, devices=2), Cluster())
    with pytest.raises(
        UserError, match="3 workers of TF_CONFIG with train.devices=2: make it a multiple of 6"
    ):
        Cluster(3).check(Train(batch_size=9, devices=2))


@pytest.mark.parametrize(
    ("capabilities", "precision"),
    [
        ([], "float32"),
        ([(6, 1)], "float32"),
        ([(7, 5)], "mixed_float16"),
        ([(9, 0)], "mixed_bfloat16"),
        ([(8, 6), (7, 0)], "mixed_float16"),
    ],
)
def test_the_precision_suits_the_oldest_gpu(capabilities, precision):
    assert automatic_precision(capabilities) == precision


@pytest.mark.parametrize(
    ("jobs", "task", "expected"),
    [
        ({"worker": 2}, ("worker", 0), Cluster(2, 0)),
        ({"worker": 2, "chief": 1}, ("worker", 0), Cluster(3, 1)),
        ({"worker": 2, "chief": 1}, ("chief", 0), Cluster(3, 0)),
        ({"worker": 2}, ("worker", 2), "must be JSON whose task"),
        ({"worker": 2, "ps": 1}, ("worker", 0), "has a 'ps' job"),
    ],
)
def test_tf_config_gives_the_rank(monkeypatch, jobs, task, expected):
    cluster = {job: [f"127.0.0.1:{2222 + index}" for index in range(count)] for job, count in jobs.items()}
    monkeypatch.setenv(
        "TF_CONFIG", json.dumps({"cluster": cluster, "task": {"type": task[0], "index": task[1]}})
    )
    if isinstance(expected, str):
        with pytest.raises(UserError, match=expected):
            read_cluster()
    else:
        assert read_cluster() == expected
