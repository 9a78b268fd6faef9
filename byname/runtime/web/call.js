// One WebRTC call to the agent, which it keeps alive by calling again.

const CONNECT_WITHIN = 4000; // ms
const GATHER_WITHIN = 1000;
const LONGEST_WAIT = 4000;
const LAG_EVERY = 1000;
const LONGEST_LAG = 5; // s

/** The server said no, so calling again would not help. */
export class Refusal extends Error {}

export async function request(path, token, body) {
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${token}` },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(10000),
  });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(answer.detail);
  return answer;
}

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const when = (target, event, condition = () => true) =>
  new Promise((resolve) => target.addEventListener(event, () => condition() && resolve()));

export class Call {
  // The server knows a reconnection by this, so it is never shown to another browser.
  #client = crypto.getRandomValues(new Uint32Array(4)).join("-");
  #options;
  #channel;
  #camera = null;
  #pictures;
  #unsent = [];
  #ended = false;
  #hangUp = () => {};
  #anyInterface = false;

  /** Options: room, token, iceServers, microphone, sees, greeting(), onState, onMessage and onVoice. */
  constructor(options) {
    this.#options = options;
  }

  /** Resolves when the call is ended, and rejects if the server refuses it. */
  async run() {
    this.#options.onState("connecting");
    for (let wait = 250; !this.#ended; wait = Math.min(2 * wait, LONGEST_WAIT)) {
      const connection = new RTCPeerConnection({ iceServers: this.#options.iceServers, bundlePolicy: "max-bundle" });
      try {
        if (await this.#converse(connection)) wait = 250;
      } catch (error) {
        if (error instanceof Refusal) throw error;
      } finally {
        connection.close();
      }
      if (this.#ended) return;
      this.#options.onState("reconnecting");
      await sleep(wait);
    }
  }

  send(message) {
    if (this.#channel?.readyState === "open") this.#channel.send(JSON.stringify(message));
    else this.#unsent.push(message);
  }

  /** Sends this camera's track, or with null nothing. */
  show(camera) {
    this.#camera = camera;
    this.#pictures?.replaceTrack(camera).catch(() => {}); // the next connection takes it up
  }

  end() {
    this.#ended = true;
    this.#hangUp();
  }

  /** Resolves when this connection is lost, to whether it had come up. */
  async #converse(connection) {
    const { microphone, onState, onMessage, onVoice, greeting } = this.#options;
    const channel = (this.#channel = connection.createDataChannel("byname"));
    channel.onmessage = ({ data }) => onMessage(JSON.parse(data));
    connection.ontrack = ({ track }) => onVoice(new MediaStream([track]));
    connection.addTransceiver(microphone ?? "audio", { direction: microphone ? "sendrecv" : "recvonly" });
    if (this.#options.sees) this.#pictures = connection.addTransceiver(this.#camera ?? "video", { direction: "sendonly" }).sender;
    const opened = when(channel, "open").then(() => true);
    const lost = Promise.race([
      new Promise((resolve) => (this.#hangUp = resolve)),
      when(channel, "close"),
      when(connection, "connectionstatechange", () => ["failed", "disconnected"].includes(connection.connectionState)),
    ]);

    await this.#negotiate(connection);
    if (!(await Promise.race([opened, lost, sleep(CONNECT_WITHIN)]))) {
      this.#anyInterface = true; // some browsers send no media to a loopback address
      return false;
    }
    onState("connected");
    [...greeting(), ...this.#unsent.splice(0)].forEach((message) => this.send(message));
    const reporting = setInterval(this.#lagReporter(connection), LAG_EVERY);
    await lost;
    clearInterval(reporting);
    return true;
  }

  /** Tells the server how long its voice takes to be heard here, so that it knows what was played. */
  #lagReporter(connection) {
    let before = {};
    return async () => {
      const stats = [...(await connection.getStats()).values()];
      const voice = stats.find((one) => one.type === "inbound-rtp" && one.kind === "audio");
      const trip = stats.find((one) => one.type === "candidate-pair" && one.nominated)?.currentRoundTripTime ?? 0;
      const since = (name) => voice?.[name] - before[name];
      const seconds = since("jitterBufferDelay") / since("jitterBufferEmittedCount") + trip / 2;
      before = voice ?? {};
      if (seconds >= 0) this.send({ type: "lag", seconds: Math.min(seconds, LONGEST_LAG) });
    };
  }

  async #negotiate(connection) {
    const { room, token, iceServers, microphone } = this.#options;
    const gathered = when(connection, "icegatheringstatechange", () => connection.iceGatheringState === "complete");
    await connection.setLocalDescription();
    if (iceServers.length) await Promise.race([gathered, sleep(GATHER_WITHIN)]);
    const { sdp } = await request("api/offer", token, {
      sdp: connection.localDescription.sdp,
      room,
      client: this.#client,
      cancels_echo: microphone?.getSettings().echoCancellation !== false,
      any_interface: this.#anyInterface,
    });
    await connection.setRemoteDescription({ type: "answer", sdp });
  }
}
