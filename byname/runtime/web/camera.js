// The camera, its preview, and the names on the faces in it.

import { $ } from "./view.js";

const STALE = 1500; // ms without news, after which a name no longer says who is there
const REASONS = {
  NotAllowedError: "The camera is blocked for this page. Allow it in the site settings beside the address.",
  NotFoundError: "No camera was found.",
  NotReadableError: "The camera is in use by another program.",
};

let clearing;

/** Resolves to the track, or rejects with a message for the person. */
export async function openCamera() {
  try {
    // Byname looks six times a second, and every further frame would cost it a decoding.
    const video = { facingMode: "user", width: { ideal: 640 }, height: { ideal: 480 }, frameRate: { ideal: 7, max: 10 } };
    return (await navigator.mediaDevices.getUserMedia({ video })).getVideoTracks()[0];
  } catch (error) {
    throw new Error(REASONS[error.name] ?? `The camera did not open: ${error.message}.`);
  }
}

export function showCamera(track) {
  $("camera").ariaPressed = String(Boolean(track));
  $("preview").hidden = !track;
  $("mirror").srcObject = track ? new MediaStream([track]) : null;
  showFaces([]);
}

export function showFaces(faces) {
  const boxes = faces.map(({ person, box: [left, top, width, height] }) => {
    const frame = document.createElement("div");
    const shares = { right: left, top, width, height }; // the preview is a mirror
    for (const [side, share] of Object.entries(shares)) frame.style[side] = `${100 * share}%`;
    frame.className = person ? "known" : "";
    frame.appendChild(document.createElement("b")).textContent = person ?? "Someone new";
    return frame;
  });
  $("faces").replaceChildren(...boxes);
  clearTimeout(clearing);
  if (faces.length) clearing = setTimeout(showFaces, STALE, []);
}
