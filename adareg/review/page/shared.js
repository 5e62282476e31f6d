// What both views use. Users' strings only ever become text nodes.

export const $ = (id) => document.getElementById(id);
export const count = (number) => Math.round(number).toLocaleString("en");
export const percent = (share) => `${Math.min(Math.round(100 * share), 99)}%`;

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A reload keeps the tab's name, and so its row and what it can undo.
const tab = (sessionStorage.tab ??= crypto.randomUUID());

export async function call(path, body) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ tab, ...body }),
  };
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("The server does not answer, so that was not saved. Start adareg review again.");
  });
  const reply = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(reply.error), { isStale: response.status === 409 });
  if (reply.progress) showProgress(reply.progress);
  return reply;
}

export function say(text, isError = false) {
  Object.assign($("message"), { textContent: text, className: isError ? "error" : "" });
}

function showProgress({ answered, found, recent, left, left_interval, expected_next, pays }) {
  const show = (id, main, more) => $(id).replaceChildren(element("b", {}, main), ` ${more}`);
  show("found", count(found), `in ${count(answered)} ${answered === 1 ? "answer" : "answers"}`);
  show("recent", `${recent[0]} of ${recent[1]}`, "were wrong");
  if (left_interval) show("left", `about ${count(left)}`, `95% interval: ${left_interval.map(count).join(" to ")}`);
  else show("left", `perhaps ${count(left)}`, "a guess until 50 answers");
  show("pays", pays ? "Yes" : "Hardly", `about ${count(expected_next)} in the next 20`);
}

// A row in a list: its picture or its first words, under its label.
export function summary(row, about, ...more) {
  const answer = row.answer?.action;
  const label = element("bdi", { className: answer === "change" || answer === "drop" ? "struck" : "label" }, row.label);
  const verdict = { keep: " kept", drop: " dropped", skip: " skipped", change: " → " }[answer] ?? "";
  const changed = answer === "change" ? [element("bdi", { className: "label" }, row.answer.label)] : [];
  const place = element("span", { className: "quiet" }, ` row ${row.row}`);
  const picture = about.hasImages ? [element("img", { src: `/image/${row.row}?small`, alt: "", loading: "lazy" })] : [];
  const words = element("span", { className: "preview", dir: "auto" }, row.preview);
  return [...picture, element("span", { className: "words" }, label, verdict, ...changed, ...more, place, words)];
}
