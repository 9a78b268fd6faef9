// The microphone, or why there is none.

const TYPE_INSTEAD = "You can type in the meantime.";

const REASONS = {
  NotAllowedError:
    "The microphone is blocked for this page. Allow it in the site settings beside the address, then leave and start again.",
  NotFoundError: "No microphone was found. Plug one in, then leave and start again.",
  NotReadableError: "The microphone is in use by another program, or the system refuses it to this browser.",
};

export const INSECURE = `Browsers offer the microphone only over HTTPS or on localhost. ${TYPE_INSTEAD}`;

export const isAvailable = () => Boolean(navigator.mediaDevices?.getUserMedia);

/** Resolves to the track, or rejects with a message for the person. */
export async function openMicrophone() {
  if (!isAvailable()) throw new Error(INSECURE);
  try {
    // Noise suppression and automatic gain change a voice enough to weaken its voiceprint.
    const audio = { echoCancellation: true, noiseSuppression: false, autoGainControl: false };
    return (await navigator.mediaDevices.getUserMedia({ audio })).getAudioTracks()[0];
  } catch (error) {
    throw new Error(`${REASONS[error.name] ?? `The microphone did not open: ${error.message}.`} ${TYPE_INSTEAD}`);
  }
}
