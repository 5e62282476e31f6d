// One row at a time.

import { partsForm } from "./parts.js";
import { $, call, element, percent, summary } from "./shared.js";

const MAX_MATCHES = 8;

export function singleView(about, act) {
  let row = null;
  // Then the key 4 must mean the class 4, and not the fourth in the list.
  const areDigits = about.classes?.every((label) => /^\d$/.test(label));
  const send = (action, label = null) =>
    act(async () => {
      if (!row) return "";
      const answered = row;
      show(await call("answer", { answers: [[row.row, action, label]] }));
      const done = action === "change" && label !== answered.label ? (about.parts ? "saved" : `changed to ${label}`) : null;
      return `Row ${answered.row}: ${done ?? { drop: "dropped", skip: "skipped" }[action] ?? "kept"}.`;
    });

  const parts = about.parts && partsForm(about, (label) => send("change", label));
  const names = about.classes ?? about.parts?.names;

  // A name joins a set of labels, where a class takes the label's place.
  function choose(label) {
    if (!parts) return send("change", label);
    if (names.includes(label)) parts.add(label);
    leaveField();
  }

  const choice = (label, ...children) =>
    element("button", { type: "button", onclick: () => choose(label) }, ...children);
  const pairs = (list) =>
    list.map(([name, text]) =>
      element("div", { className: text.length > 60 ? "long" : "" }, element("dt", {}, name), element("dd", { dir: "auto" }, text)),
    );

  function show(reply) {
    row = reply.row;
    $("single").hidden = !row;
    $("finished").hidden = Boolean(row);
    if (!row) return;
    $("single").dataset.row = row.row;
    $("place").textContent = `Row ${row.row} · ${percent(row.score)} likely wrong${row.random ? " · drawn at random" : ""}`;
    $("image").hidden = !about.hasImages;
    if (about.hasImages) $("image").src = `/image/${row.row}`;
    $("cells").replaceChildren(...pairs(row.cells));
    parts?.show(row);
    $("label").textContent = row.label;
    $("accept").querySelector("bdi").textContent = row.suggested;
    $("likely").replaceChildren(
      ...row.likely.map(([label, chance], index) => {
        const words = [element("kbd", {}, areDigits ? label : index + 1), element("bdi", {}, label)];
        if (label === row.label) words.push(element("span", { className: "quiet" }, "as it is"));
        const button = choice(label, ...words, element("span", { className: "chance" }, percent(chance)));
        button.style.setProperty("--chance", `${100 * chance}%`);
        return button;
      }),
    );
    $("voted").hidden = !row.votes.length;
    $("votes").replaceChildren(...pairs(row.votes));
    $("neighbours").replaceChildren(...row.neighbours.map((each) => element("li", {}, ...summary(each, about))));
    leaveField();
    scrollTo(0, 0);
  }

  function leaveField() {
    $("typed").value = "";
    $("typed").blur();
    $("matches").replaceChildren();
  }

  // An exact match comes first, then classes that start with the text, then those that hold it.
  function matches() {
    const typed = $("typed").value.trim();
    if (!typed || !names) return [];
    const place = (label) => (label === typed ? -1 : label.toLowerCase().indexOf(typed.toLowerCase()));
    const found = names.filter((label) => label.toLowerCase().includes(typed.toLowerCase()));
    return found.sort((a, b) => place(a) - place(b) || a.length - b.length).slice(0, MAX_MATCHES);
  }

  Object.assign($("typed"), names ? { type: "search", placeholder: "Search the classes" } : { type: "number", step: "any", placeholder: "The true value" });
  $("typed").oninput = () => $("matches").replaceChildren(...matches().map((label) => choice(label, element("bdi", {}, label))));
  $("typed").onkeydown = (event) => {
    if (event.key === "Escape") leaveField();
  };
  $("change").onsubmit = (event) => {
    event.preventDefault();
    choose(matches()[0] ?? $("typed").value);
  };
  for (const action of ["keep", "drop", "skip"]) $(action).onclick = () => send(action);
  $("accept").onclick = () => send("change", row.accepted);

  const keys = { k: $("keep"), d: $("drop"), s: $("skip"), a: $("accept") };
  return {
    refresh: async () => show(await call("next", {})),
    press(key) {
      if (parts?.press(key)) return parts.press(key);
      if (key === "c") return () => $("typed").focus();
      if (areDigits && about.classes.includes(key)) return () => send("change", key);
      const button = keys[key] ?? (!areDigits && $("likely").children[key - 1]);
      return button && (() => button.click());
    },
  };
}
