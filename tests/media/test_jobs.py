import os
import subprocess
import sys
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tf_i2i.errors import UserError
from tf_i2i.media import jobs, map_picture, plan_job, read_rgb, run_job, write_rgb

NAMES = ["a.jpg", "a.png", "sub/Ärger [1].PNG", "山水/画.webp"]


@pytest.fixture
def photos(tmp_path, ramp):
    for name in NAMES:
        write_rgb(tmp_path / "photos" / name, ramp)
    return tmp_path / "photos"


def invert(source, destination):
    map_picture(source, destination, np.invert)


def files_in(folder):
    """Every file, and every folder that holds nothing."""
    ends = (path for path in folder.rglob("*") if path.is_file() or not any(path.iterdir()))
    return sorted(path.relative_to(folder).as_posix() for path in ends)


def test_a_folder_is_mirrored(photos, tmp_path, ramp):
    (photos / ".DS_Store").touch()
    result = run_job(plan_job(photos, tmp_path / "out"), invert)
    assert files_in(tmp_path / "out") == NAMES
    assert (result.written, result.kept, result.failed) == (
        [tmp_path / "out" / name for name in NAMES],
        [],
        {},
    )
    assert_array_equal(read_rgb(tmp_path / "out/a.png"), 255 - ramp)


def test_existing_outputs_are_kept_unless_overwritten(photos, tmp_path, caplog):
    old = tmp_path / "out/a.png"
    old.parent.mkdir()
    old.write_bytes(b"old")
    assert plan_job(photos / "a.png", old).pending == []
    result = run_job(plan_job(photos, old.parent), invert)
    assert (result.kept, len(result.written), old.read_bytes()) == ([old], 3, b"old")
    assert caplog.text.count("--overwrite") == 2
    assert old in run_job(plan_job(photos, old.parent, overwrite=True), invert).written


def test_a_damaged_file_is_named_and_the_rest_go_on(photos, tmp_path, caplog):
    (photos / "a.jpg").write_bytes(b"")
    result = run_job(plan_job(photos, tmp_path / "out"), invert)
    assert list(result.failed) == [photos / "a.jpg"]
    assert "a.jpg: the file is empty" in caplog.text
    assert files_in(tmp_path / "out") == NAMES[1:]
    with pytest.raises(UserError, match="empty"):
        plan_job(photos / "a.jpg", tmp_path / "a.jpg")


def test_a_killed_job_is_finished_by_running_it_again(photos, tmp_path):
    code = "import os, sys, pathlib, tf_i2i.files as f\nwith f.atomic(pathlib.Path(sys.argv[1])) as p:"
    subprocess.run([sys.executable, "-c", code + " p.touch(); os._exit(9)", tmp_path / "out" / NAMES[2]])
    assert ".partial-" in files_in(tmp_path / "out")[0]
    run_job(plan_job(photos, tmp_path / "out"), invert)
    assert files_in(tmp_path / "out") == NAMES


def test_another_commands_partial_file_is_spared(photos, tmp_path):
    busy = tmp_path / "out/.partial-x/other.png"
    busy.parent.mkdir(parents=True)
    busy.touch()
    plan_job(photos / "a.png", tmp_path / "out")
    plan_job(photos, tmp_path / "out")
    assert busy.exists()


def test_a_file_goes_into_a_folder(photos, tmp_path):
    assert plan_job(photos / "a.png", tmp_path).pending[0][1] == tmp_path / "a.png"
    assert plan_job(photos / "a.png", f"{tmp_path}/new/").pending[0][1] == tmp_path / "new/a.png"


def test_an_output_folder_inside_the_input_is_not_input(photos):
    run_job(plan_job(photos, photos / "out"), invert)
    again = plan_job(photos, photos / "out")
    assert (again.pending, len(again.kept)) == ([], len(NAMES))


def test_no_input_is_ever_overwritten(photos, tmp_path, ramp):
    (tmp_path / "alias").symlink_to(photos)
    for folder, link in [("soft", os.symlink), ("hard", os.link)]:
        (tmp_path / folder).mkdir()
        link(photos / "a.png", tmp_path / folder / "a.jpg")
    write_rgb(photos / "sub/a.png", ramp)
    write_rgb(photos / "photos/a.png", ramp)
    attempts = [(photos / "a.png", output) for output in (photos / "a.png", photos, tmp_path / "alias/a.png")]
    attempts += [(photos, tmp_path / name) for name in ("photos", "alias", "soft", "hard", "photos/sub", ".")]
    attempts += [(photos / "a.png", photos / "new/../a.png"), (photos, photos / "new/..")]
    for source, output in attempts:
        with pytest.raises(UserError, match="overwrit"):
            plan_job(source, output, overwrite=True)


def test_originals_above_the_input_folder_are_not_overwritten(photos, ramp):
    write_rgb(photos / "edits/a.png", ramp)
    with pytest.raises(UserError, match="may be an original"):
        plan_job(photos / "edits", photos, overwrite=True)


def test_files_that_are_passed_over_are_mentioned(photos, tmp_path, caplog):
    (photos / "0001.cr3").touch()
    with caplog.at_level("INFO", "tf_i2i"):
        plan_job(photos, tmp_path / "out")
    assert "0001.cr3" in caplog.text


def test_no_two_inputs_share_an_output(photos, tmp_path, ramp):
    write_rgb(photos / "sub/a.png", ramp)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/sub").symlink_to(tmp_path / "out")
    with pytest.raises(UserError, match="share the output"):
        plan_job(photos, tmp_path / "out")


def test_letter_case_matters_where_the_disk_says_so(photos, tmp_path, ramp, monkeypatch):
    if (photos / "A.PNG").exists():
        pytest.skip("this disk cannot hold both inputs")
    write_rgb(photos / "A.PNG", ramp)
    assert len(plan_job(photos, tmp_path / "out").pending) == len(NAMES) + 1
    monkeypatch.setattr(jobs, "_disk_confuses", lambda *paths: True)
    with pytest.raises(UserError, match=r"A\.PNG and .*a\.png would share"):
        plan_job(photos, tmp_path / "out")


def test_videos_are_inputs_too(photos, tmp_path):
    for name in ("clip.MOV", "old.avi"):
        (photos / name).touch()
    assert {"clip.MOV", "old.avi.mp4"} < {
        output.name for _, output in plan_job(photos, tmp_path / "out").pending
    }


@pytest.mark.parametrize(
    ("source", "output", "cause"),
    [
        ("typo", "out", "does not exist"),
        ("photos", "out.png", "must be one too"),
        ("photos", "photos/a.png", "not a folder"),
        ("photos/a.png", "out.mp4", "not a picture format"),
    ],
)
def test_mistakes(photos, tmp_path, source, output, cause):
    with pytest.raises(UserError, match=cause):
        plan_job(tmp_path / source, tmp_path / output)


def test_an_interrupted_job_in_threads_starts_no_more_files(tmp_path):
    started = []

    def convert(source, _):
        started.append(source)
        if source.name == "0":
            raise KeyboardInterrupt
        time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt):
        run_job(jobs.Job([(tmp_path / str(n), tmp_path) for n in range(1000)], [], True), convert, 2)
    assert len(started) < 1000
