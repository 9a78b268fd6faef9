"""The page in headless Chromium, with clips for a microphone and a tap on what it plays."""

import shutil
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.caller import serving
from benchmarks.material import AUDIBLE, silence
from benchmarks.talkers import HUM
from byname.models.arrays import RATE

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)

# The clips and the agent's voice pass through one AudioContext, so they share its clock.
MICROPHONE = """
const context = new AudioContext({latencyHint: "interactive"});
const microphone = context.createMediaStreamDestination();
navigator.mediaDevices.getUserMedia = async () => microphone.stream;
window.sounds = [];
window.speak = (samples, loop) => {
  const buffer = context.createBuffer(1, samples.length, 16000);
  buffer.copyToChannel(Float32Array.from(samples), 0);
  const source = new AudioBufferSourceNode(context, {buffer, loop});
  source.connect(microphone);
  const start = context.currentTime + 0.05;
  source.start(start);
  sounds.length = 0;
  return start + buffer.duration;
};
window.tap = async (audible) => {
  const code = `registerProcessor("tap", class extends AudioWorkletProcessor {
    process([[samples]]) {
      if (samples?.some((one) => Math.abs(one) > ${audible})) this.port.postMessage(currentTime);
      return true;
    }})`;
  const module = new Blob([code], {type: "text/javascript"});
  await context.audioWorklet.addModule(URL.createObjectURL(module));
  const node = new AudioWorkletNode(context, "tap");
  node.port.onmessage = ({data}) => sounds.push(data);
  context.createMediaStreamSource(document.getElementById("voice").srcObject).connect(node);
  node.connect(context.destination);
};
window.settled = (end) => context.currentTime > Math.max(end, sounds.at(-1) ?? end + 6) + 1.5;
"""


@contextmanager
def browsing(*flags, **options):
    quiet = ["--disable-background-networking", "--use-fake-device-for-media-stream"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[*quiet, *flags])
        page, errors = browser.new_page(**options), []
        page.on("pageerror", errors.append)
        yield page
        assert errors == []


def through_chromium(clips):
    totals, flags = [], ["--autoplay-policy=no-user-gesture-required"]
    with serving() as (_, url, _), browsing(*flags, bypass_csp=True) as page:
        page.add_init_script(MICROPHONE)
        page.goto(url)
        page.click("#start")
        page.wait_for_selector("body[data-state=connected]")
        page.evaluate("tap", AUDIBLE)
        page.evaluate("(samples) => speak(samples, true)", HUM[: 3 * RATE].tolist())
        for clip in [silence(1), *clips]:
            end = page.evaluate("(samples) => speak(samples, false)", clip.tolist())
            page.wait_for_function("settled", arg=end, polling=250, timeout=60_000)
            totals.append(1000 * (page.evaluate("sounds[0] ?? NaN") - end))
    return np.array(totals[1:])
