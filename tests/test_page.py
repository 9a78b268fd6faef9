"""The page in headless Chromium, against `byname serve` on the real models."""

from urllib.parse import urlsplit

import cv2
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from benchmarks.caller import serving
from benchmarks.chromium import CHROMIUM, browsing
from benchmarks.material import AUDIBLE, index, say, silence, write_wav
from byname.memchunks.formats.media import as_image, read_frames

pytestmark = [
    pytest.mark.models,
    pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH"),
]
expect.set_options(timeout=30_000)

# Keeps what the page's <audio> element is given to play, as 16 kHz samples.
EAVESDROP = """() => {
  const context = new AudioContext({sampleRate: 16000});
  const tap = context.createScriptProcessor(4096, 1, 1);
  window.samples = [];
  tap.onaudioprocess = (event) => samples.push(...event.inputBuffer.getChannelData(0));
  context.createMediaStreamSource(document.getElementById("voice").srcObject).connect(tap);
  tap.connect(context.destination);
}"""


def send(page, text):
    page.fill("#text", text)
    page.press("#text", "Enter")


def test_a_spoken_question_gets_a_spoken_answer(tmp_path, models):
    question = np.concatenate(
        [silence(2), say("john", "What is the capital of France?"), silence(30)]
    )
    microphone = (
        f"--use-file-for-fake-audio-capture={write_wav(tmp_path / 'q.wav', question)}%noloop"
    )
    with (
        serving() as (server, url, _),
        browsing("--use-fake-ui-for-media-stream", microphone) as page,
    ):
        sockets = psutil.Process(server.pid).net_connections("inet")
        assert [tuple(one.laddr) for one in sockets] == [("127.0.0.1", urlsplit(url).port)]
        page.goto(url)
        page.click("#start")
        expect(page.locator("#status")).to_contain_text("Listening")
        page.evaluate(EAVESDROP)
        expect(page.locator(".turn")).to_contain_text("capital of France")
        expect(page.locator(".reply")).to_contain_text("Paris")
        expect(page.locator("#stages")).to_contain_text("recognition")
        expect(page.locator("#level1")).to_contain_text("don't know your name")
        page.wait_for_timeout(3000)
        assert not page.evaluate("document.getElementById('voice').paused")
        played = np.array(page.evaluate("samples"), np.float32)
        page.click("#mute")
        expect(page.locator("#status")).to_contain_text("Muted")
    loud = np.flatnonzero(np.abs(played) > AUDIBLE)
    assert "paris" in models.hearing.recogniser.transcribe(played[loud[0] : loud[-1]]).lower()


def test_without_a_microphone_it_explains_and_typing_works_across_a_restart():
    with browsing("--deny-permission-prompts") as page:
        with serving() as (_, url, operator):
            page.add_init_script(
                "if (location.search == '?http') delete Navigator.prototype.mediaDevices"
            )
            page.goto(f"{url}?http")
            expect(page.locator("#alert")).to_contain_text("HTTPS or on localhost")
            page.click("summary")
            expect(page.get_by_text("openssl req")).to_be_visible()
            send(page, "<img src=x> Are you there?")
            expect(page.locator(".turn")).to_contain_text("<img src=x>")
            expect(page.locator(".reply")).to_be_visible()

            page.goto(operator)
            page.fill("#speaker", "Ann")
            page.click("#start")
            expect(page.locator("#alert")).to_contain_text("blocked")
            send(page, "My bike is green.")
            expect(page.locator(".reply")).to_be_visible()
        expect(page.locator("#status")).to_contain_text("Reconnecting")
        with serving(port=urlsplit(url).port):
            send(page, "What colour is my bike?")
            expect(page.locator("#level2")).to_contain_text("Your bike is green.")


def test_a_known_face_before_the_camera_is_named_and_greeted_once(byname, tmp_path, data, faces):
    film = index("video_grid")[0]["path"]
    assert "view of their face" in byname("people", "enrol", "Tom", film).stdout
    camera = tmp_path / "camera.mjpeg"
    pictures = (cv2.imencode(".jpg", as_image(frame))[1] for _, frame in read_frames(film))
    camera.write_bytes(b"".join(picture.tobytes() for picture in pictures))
    microphone = write_wav(tmp_path / "quiet.wav", silence(5))
    fakes = (
        f"--use-file-for-fake-video-capture={camera}",
        f"--use-file-for-fake-audio-capture={microphone}",
    )
    with serving() as (_, url, _), browsing("--use-fake-ui-for-media-stream", *fakes) as page:
        page.goto(url)
        page.click("#start")
        for _ in range(2):
            page.click("#camera")
            expect(page.locator("#faces")).to_have_text("Tom")
            expect(page.locator(".reply")).to_contain_text("Hello, Tom.")
            page.click("#camera")
            expect(page.locator("#preview")).to_be_hidden()
        assert page.locator(".reply").count() == 1
