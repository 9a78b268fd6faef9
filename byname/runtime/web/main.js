// Joins the page's controls to the call.

import { Call, Refusal, request } from "./call.js";
import { openCamera, showCamera, showFaces } from "./camera.js";
import { INSECURE, isAvailable, openMicrophone } from "./microphone.js";
import { $, show, showAlert } from "./view.js";

// A link's token is in its fragment, which no server or log sees. Keep it for this tab alone.
const linked = new URLSearchParams(location.hash.slice(1)).get("token");
if (linked) sessionStorage.token = linked;
const token = sessionStorage.token ?? "";
history.replaceState(null, "", location.pathname + location.search);
addEventListener("hashchange", () => location.reload());

let hello, call, microphone, camera;
let state = "idle";
let browsers = 1;

function showStatus(next = state) {
  document.body.dataset.state = state = next;
  const doing = !microphone ? "Typing only" : microphone.enabled ? "Listening" : "Muted";
  $("status").textContent = {
    idle: "Not connected",
    connecting: "Connecting…",
    reconnecting: "Reconnecting…",
    connected: `${doing} · ${$("room").value}${browsers > 1 ? ` · ${browsers} browsers` : ""}`,
  }[state];
  $("camera").disabled = !call;
  $("mute").disabled = !microphone;
  $("mute").ariaPressed = String(microphone?.enabled === false);
}

function explain(error) {
  showAlert(error instanceof Refusal ? error.message : "Byname is not answering. Is `byname serve` running?");
}

async function greet() {
  hello = await request("api/hello", token);
  document.querySelector(".agent").textContent = hello.agent;
  $("operator").hidden = !hello.operator;
  $("camera").hidden = !(hello.knowsFaces && isAvailable());
  $("recording").hidden = !hello.recording;
  $("people").replaceChildren(...hello.people.map((name) => new Option(name)));
  if (!hello.knowsVoices) $("pitch").textContent = "Say your name and tell it something. Knowing voices is off, so a name lasts for this visit.";
}

const speakerMessage = () => ({ type: "speaker", text: $("speaker").value });

function receive(news) {
  if (news.type === "faces") return showFaces(news.faces);
  if (news.type !== "room") return show(news, hello.agent);
  browsers = news.browsers;
  showStatus();
}

async function connect({ listen, typed }) {
  showStatus("connecting");
  history.replaceState(null, "", `?${new URLSearchParams({ room: $("room").value })}`);
  try {
    await greet();
    if (listen) {
      showAlert("");
      microphone = await openMicrophone().catch((error) => showAlert(error.message, { certificate: !isAvailable() }));
    }
    if (state === "idle") return; // they left while the browser was asking
    call = new Call({
      room: $("room").value,
      token,
      iceServers: hello.iceServers,
      microphone,
      sees: hello.knowsFaces,
      greeting: () => (hello.operator && $("speaker").value ? [speakerMessage()] : []),
      onState: showStatus,
      onMessage: receive,
      onVoice: (stream) => ($("voice").srcObject = stream),
    });
    if (typed) sendTyped();
    await call.run();
  } catch (error) {
    explain(error);
  } finally {
    microphone?.stop();
    useCamera(null);
    call = microphone = undefined;
    showStatus("idle");
  }
}

function useCamera(track) {
  camera?.stop();
  if (!call) track?.stop(); // they left while the browser was asking
  camera = call ? track : null;
  if (camera) camera.onended = () => useCamera(null);
  call?.show(camera);
  showCamera(camera);
}

function sendTyped() {
  call.send({ type: "say", text: $("text").value });
  $("text").value = "";
}

$("welcome").onsubmit = (event) => {
  event.preventDefault();
  connect({ listen: true });
};
$("composer").onsubmit = (event) => {
  event.preventDefault();
  if (!$("text").value.trim()) return;
  if (call) sendTyped();
  else if (state === "idle") connect({ typed: true });
};
$("mute").onclick = () => {
  microphone.enabled = !microphone.enabled;
  showStatus();
};
$("camera").onclick = () => (camera ? useCamera(null) : openCamera().then(useCamera, (error) => showAlert(error.message)));
$("leave").onclick = () => (call ? call.end() : showStatus("idle"));
$("speaker").onchange = () => {
  $("level1").textContent = $("level2").textContent = "";
  call?.send(speakerMessage());
};
addEventListener("pagehide", () => call?.end());

const tabs = document.querySelectorAll("nav button");
for (const tab of tabs) {
  tab.onclick = () => {
    document.body.dataset.pane = tab.dataset.pane;
    tabs.forEach((other) => (other.ariaPressed = String(other === tab)));
  };
}

$("room").value = new URLSearchParams(location.search).get("room") ?? "home";
showStatus();
if (!isAvailable()) showAlert(INSECURE, { certificate: true });
greet().catch(explain);
