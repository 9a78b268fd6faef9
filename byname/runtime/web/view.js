// Shows the agent's news. People's words only ever go into textContent.

const MOST_CAPTIONS = 300;
const BASES = { operator: "named by the operator", face: "by face", device: "same browser", doubtful: "not sure" };

export const $ = (id) => document.getElementById(id);

const element = (tag, properties = {}, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};

export function showAlert(text, { certificate = false } = {}) {
  $("alert").hidden = !text;
  $("alert-text").textContent = text;
  $("certificate").hidden = !certificate;
}

/** Creates, changes or, with no text, removes the caption of a turn or of its reply. */
function caption(kind, id, { name, text, note = "", faint = false }) {
  const list = $("captions");
  const following = list.scrollHeight - list.scrollTop - list.clientHeight < 80;
  const item = $(`${kind}-${id}`) ?? list.appendChild(element("li", { id: `${kind}-${id}` }));
  if (!text) return item.remove();
  item.className = faint ? `${kind} faint` : kind;
  item.replaceChildren(element("span", {}, element("b", {}, name), element("small", {}, note)), element("p", {}, text));
  if (list.children.length > MOST_CAPTIONS) list.firstChild.remove();
  if (following) list.scrollTop = list.scrollHeight;
}

function describe({ role, basis, score, tone, sounds }) {
  const how = basis === "voice" ? `voice ${score.toFixed(2)}` : BASES[basis];
  return [role !== "stranger" && role, how, tone !== "neutral" && tone, ...sounds].filter(Boolean).join(" · ");
}

function showLatency({ total, stages }) {
  const rows = Object.entries(stages);
  $("total").textContent = `${total} ms`;
  $("stages").replaceChildren(
    ...rows.flatMap(([stage, ms]) => [element("dt", { className: stage }, stage), element("dd", {}, `${ms} ms`)]),
  );
  $("bar").replaceChildren(
    ...rows.map(([stage, ms]) => {
      const part = element("i", { className: stage });
      part.style.flexGrow = ms;
      return part;
    }),
  );
}

let latest = {}; // the latency of the reply that is playing

export function show(news, agent) {
  const { id, text } = news;
  const name = news.speaker ?? "Someone new";
  const waited = latest.id === id ? `${latest.total} ms` : "";
  switch (news.type) {
    case "caption":
      return caption("turn", id, { name: news.speaker ?? "…", text, faint: true });
    case "turn":
      return caption("turn", id, { name, text, note: describe(news) });
    case "overheard":
      return caption("turn", id, { name, text: text ?? "Said something that is theirs alone", note: "another browser", faint: !text });
    case "saying":
      return caption("reply", id, { name: agent, text, note: waited });
    case "reply":
      return caption("reply", id, { name: agent, text, note: news.interrupted ? "interrupted" : waited });
    case "chunk":
      return void ($(`level${news.level}`).textContent = text);
    case "latency":
      return showLatency((latest = news));
    case "notice":
      return showAlert(text);
  }
}
