"""The page in a real browser, in front of the real command."""

import os
import shutil
import zipfile
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import tf_i2i
from tests.tiny import TINY_VGG, tiny_model
from tf_i2i.studio.gate import MOST_UPLOAD_BYTES

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
PATIENCE = 300_000
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    tiny_model("adalin", folder / "dogs" / "model")
    tiny_model("cyclegan", folder / "one_way", directions=["b2a"])
    (folder / "endless.yaml").write_text(
        f"method: gatys\nvgg: {{weights: '{TINY_VGG}'}}\noptimizer: {{algorithm: adam, iterations: 1000000}}"
    )
    for seed, name in enumerate(["photo.png", "other.png"]):
        small = Image.fromarray(np.random.default_rng(seed).integers(0, 256, (5, 6, 3), np.uint8))
        small.resize((48, 40)).save(folder / name)
    return folder


@pytest.fixture(scope="module")
def tab(folder, run_studio):
    models = folder / "one_way", folder / "dogs" / "model", folder / "endless.yaml"
    with run_studio(*models) as studio, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, timeout=PATIENCE)
        tab = browser.new_page(base_url=studio.address, locale="en-US")
        tab.set_default_timeout(PATIENCE)
        yield tab
        browser.close()


@pytest.fixture
def page(tab):
    """A fresh page, which must ask for nothing outside the studio and break no rule of its policy."""
    addresses, messages = [], []
    tab.on("request", lambda request: addresses.append(request.url))
    tab.on("console", lambda message: messages.append(message.text))
    tab.goto("/")
    yield tab
    assert all(address.startswith((tab.url, "data:", "blob:")) for address in addresses)
    assert not [message for message in messages if "Content Security Policy" in message]


def drop(page, *files, on="#drop"):
    page.locator(f"{on} input[type=file]").set_input_files(files)
    expect(page.locator("#names" if on == "#drop" else on)).to_contain_text(files[0].stem)


def download(page, button="Download"):
    with page.expect_download() as event:
        page.get_by_role("button", name=button, exact=True).click()
    return event.value.suggested_filename, Path(event.value.path())


def assert_downloads(page, name, expected):
    expect(page.locator("#status")).to_contain_text(name)
    filename, path = download(page)
    assert filename == name
    np.testing.assert_allclose(np.asarray(Image.open(path), int), np.asarray(expected, int), atol=1)


def test_controls_follow_the_model_and_results_equal_the_library(page, folder):
    controls = [page.get_by_text("B → A"), page.locator("#style"), page.get_by_label("Variation")]
    photo, dogs = folder / "photo.png", tf_i2i.load(folder / "dogs")
    drop(page, photo)
    one_way = tf_i2i.load(folder / "one_way").translate(photo, "b2a")
    assert_downloads(page, "photo-one_way.png", one_way)
    for control in controls:
        expect(control).to_be_hidden()
    page.wait_for_function(
        "[...document.querySelectorAll('#slider img')].filter(img => img.naturalWidth == 48).length == 2"
    )

    page.get_by_label("dogs", exact=True).check()
    assert_downloads(page, "photo-dogs.png", dogs.translate(photo))
    page.get_by_label("B → A").check()
    expect(page.locator("#gallery img")).to_have_count(3)
    page.get_by_label("Variation").fill("seven")
    page.get_by_role("button", name="Translate").click()
    expect(page.get_by_role("alert")).to_contain_text("whole number")
    page.get_by_label("Variation").fill(" 7")
    page.get_by_role("button", name="Translate").click()
    assert_downloads(page, "photo-dogs_7.png", dogs.translate(photo, "b2a", style_seed=7))
    drop(page, folder / "other.png", on="#style")
    assert_downloads(page, "photo-dogs.png", dogs.translate(photo, "b2a", style=folder / "other.png"))
    expect(page.get_by_label("Variation")).to_be_hidden()

    page.locator("#gallery img").last.click()
    expect(page.locator("#status")).to_contain_text("photo-one_way.png")
    assert_downloads(page, "photo-one_way.png", one_way)


def test_several_files_with_a_bad_one_and_a_video(page, folder):
    odd = "&lt;i&gt; __a__ [b](c).jpg"
    (folder / odd).write_text("no picture")
    with av.open(os.fspath(folder / "clip.mov"), "w") as container:
        stream = container.add_stream("mpeg4", 10, width=48, height=40)
        for frame in [av.VideoFrame.from_image(Image.open(folder / "photo.png")) for _ in range(5)] + [None]:
            container.mux(stream.encode(frame))
    page.get_by_role("button", name="Translate").click()
    expect(page.get_by_role("alert")).to_have_text("Drop in a picture first.")

    with (folder / "large.png").open("wb") as large:
        large.truncate(MOST_UPLOAD_BYTES + 1)
    page.locator("#drop input[type=file]").set_input_files(large.name)
    expect(page.get_by_text("takes up to 500 MB")).to_be_visible()

    drop(page, folder / "photo.png", folder / odd, folder / "clip.mov")
    page.get_by_role("button", name="Translate").click()
    expect(page.locator("#status")).to_contain_text("Done in")
    expect(page.get_by_text("takes up to 500 MB")).to_be_hidden()
    shown = page.locator("#status .problem").inner_text()
    assert shown.startswith(f"Cannot read {odd}: it is damaged")
    expect(page.locator("#names")).to_contain_text(odd)
    with zipfile.ZipFile(download(page, "Download all 2")[1]) as archive:
        assert archive.namelist() == ["photo-one_way.png", "clip-one_way.mp4"]
    page.locator("video").evaluate("video => { video.muted = true; return video.play() }")
    page.wait_for_function("document.querySelector('video').ended")
    assert page.locator("video").evaluate("video => [video.videoWidth, video.duration]") == [48, 0.5]


def test_gatys_shows_its_progress_and_keeps_what_it_has_when_stopped(page, folder):
    page.get_by_label("endless.yaml").check()
    drop(page, folder / "photo.png")
    page.get_by_role("button", name="Translate").click()
    expect(page.get_by_role("alert")).to_contain_text("needs a style picture")
    drop(page, folder / "other.png", on="#style")
    page.get_by_role("button", name="Translate").click()
    expect(page.locator("#status")).to_contain_text("of 1000000")
    painting = page.locator("#slider img").last
    expect(painting).not_to_have_attribute("src", painting.get_attribute("src"))
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#status")).to_contain_text("Stopped. Kept")
    assert Image.open(download(page)[1]).size == (48, 40)
