"""`stylecap demo` in a real browser."""

import csv
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock
from urllib.parse import urlsplit

import pytest
from photo_files import saved
from playwright.sync_api import expect, sync_playwright

from keras_stylecap.cli.web_answers import Answers, Upload, Visit
from keras_stylecap.core.results import Caption
from keras_stylecap.vision.photos import load_photo

PATIENCE = 120_000  # Milliseconds.
FLOWER = re.compile("dahlia|flower")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def port(tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"GRADIO_SERVER_NAME": "127.0.0.2", "GRADIO_TEMP_DIR": str(tmp_path / "uploads")}
    command = [Path(sys.executable).with_name("stylecap"), "demo", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | settings) as server:
        try:
            deadline = time.monotonic() + PATIENCE / 1000
            while not listens("127.0.0.1", port):
                assert server.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.5)
            yield port
        finally:
            server.kill()


def listens(host, port):
    with socket.socket() as client:
        return client.connect_ex((host, port)) == 0


@pytest.mark.slow
def test_an_upload_is_captioned_constrained_sampled_and_explained(port, temple, tmp_path):
    assert not listens("127.0.0.2", port)
    (tmp_path / "temple.HEIC").write_bytes(saved(load_photo(temple), "HEIF"))
    shutil.copy(temple.with_name("flower.jpg"), tmp_path)
    (tmp_path / "bad.jpg").write_text("no photo")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page, hosts = browser.new_page(viewport={"width": 1400, "height": 1500}), set()

        def stay_local(route):
            hosts.add(host := urlsplit(route.request.url).hostname)
            return route.continue_() if host == "127.0.0.1" else route.abort()

        def box(label):
            own = page.locator("label", has_text=re.compile(rf"^\s*{label}"))
            return own.get_by_role("textbox")

        def upload(*names):
            if page.get_by_label("Clear").count():
                page.get_by_label("Clear").first.click()
            page.locator("input[type=file]").first.set_input_files([tmp_path / x for x in names])

        def press(name):
            page.get_by_role("button", name=name, exact=True).click()

        page.route("**/*", stay_local)
        page.goto(f"http://127.0.0.1:{port}")
        upload("bad.jpg")
        expect(box("Problem")).to_have_value(re.compile("Cannot read bad.jpg: not a photo"))
        # The first photo's work takes seconds, since it compiles the search.
        upload("temple.HEIC")
        expect(page.locator("img[src$='.webp']")).to_be_visible()
        upload("flower.jpg")
        expect(box("neutral")).to_have_value(FLOWER)
        expect(
            page.get_by_text(re.compile(r"Confidence in the subject: \d+%")).first
        ).to_be_visible()
        styles = ("neutral", "positive", "negative", "romantic", "humorous")
        assert len({box(style).input_value() for style in styles}) == 5

        seen = [box("neutral").input_value()]
        for _ in range(2):
            press("More samples")
            expect(box("neutral")).not_to_have_value(seen[-1])
            seen.append(box("neutral").input_value())
        assert len(set(seen)) == 3
        press("Show where each word looked")
        expect(page.locator("img[src$='.png']")).to_be_visible()

        box("Subject").fill("<b>Sun & Co</b>")
        upload("flower.jpg", "temple.HEIC", "bad.jpg")
        expect(box("Problem")).to_have_value(re.compile("bad.jpg"))
        expect(box("negative")).to_have_value(re.compile("<b>Sun & Co</b>"))
        assert page.locator("b", has_text="Sun").count() == 0
        page.screenshot(path=tmp_path / "page.png", full_page=True)
        with page.expect_download() as download:
            press("Download as CSV")
        rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
        assert [x["file"] for x in rows] == ["flower.jpg"] * 5 + ["temple.HEIC"] * 5 + ["bad.jpg"]
        assert rows[0]["caption"] == box("neutral").input_value()
        assert page.request.get(f"http://127.0.0.1:{port}/config").json()["run_history"] is False
        assert hosts == {"127.0.0.1"}


def test_the_caption_on_the_screen_is_the_one_explained(temple):
    captioner = Mock(styles=("neutral", "wry"))
    upload = Upload(str(temple), [Caption("a pagoda", "neutral", 0), Caption("no lake", "wry", 0)])
    Answers(captioner).explained(upload, "wry", 1)
    assert captioner.explain.call_args.kwargs["text"] == "no lake"
    captioner.generate.assert_not_called()


def test_work_on_earlier_photos_stops(temple):
    visit = Visit()
    visit.start([str(temple)] * 3)
    captioner = Mock(styles=("neutral",))
    captioner.generate.side_effect = lambda *_, **__: visit.start([]) or []
    assert list(Answers(captioner).captions(visit, 1, {})) == []
    assert captioner.generate.call_count == 1
