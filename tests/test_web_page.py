"""`stylecap demo` in a real browser."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from photo_files import saved
from playwright.sync_api import expect, sync_playwright

from keras_stylecap.vision.photos import load_photo

PATIENCE = 120_000  # Milliseconds.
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
    (tmp_path / "bad.jpg").write_text("no photo")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page, hosts = browser.new_page(viewport={"width": 1400, "height": 1500}), set()

        def stay_local(route):
            hosts.add(host := urlsplit(route.request.url).hostname)
            return route.continue_() if host == "127.0.0.1" else route.abort()

        def box(label):
            return page.get_by_role("textbox", name=label)

        def upload(name):
            page.locator("input[type=file]").first.set_input_files(tmp_path / name)

        page.route("**/*", stay_local)
        page.goto(f"http://127.0.0.1:{port}")
        upload("bad.jpg")
        expect(box("Problem")).to_have_value(re.compile("Cannot read bad.jpg: not a photo"))
        page.get_by_label("Clear").first.click()
        upload("temple.HEIC")
        expect(box("humorous")).not_to_have_value("")
        styles = ("neutral", "positive", "negative", "romantic", "humorous")
        assert len({box(style).input_value() for style in styles}) == 5

        first = box("neutral").input_value()
        page.get_by_role("button", name="More samples").click()
        expect(box("neutral")).not_to_have_value(first)
        box("Words to include").fill("lake")
        page.get_by_role("button", name="Caption", exact=True).click()
        expect(box("negative")).to_have_value(re.compile(r"\blake\b"))
        page.get_by_role("button", name="Show where each word looked").click()
        expect(page.locator("img[src$='.png']")).to_be_visible()
        page.screenshot(path=tmp_path / "page.png")

        box("Words to include").fill("<b>qwertz</b>")
        page.get_by_role("button", name="Caption", exact=True).click()
        expect(box("Problem")).to_have_value(re.compile("qwertz"))
        assert page.locator("b", has_text="qwertz").count() == 0
        assert hosts == {"127.0.0.1"}
