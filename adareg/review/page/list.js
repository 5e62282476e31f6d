// Many rows at once, by class, confusion or annotator.

import { $, call, count, element, percent, summary } from "./shared.js";

export function listView(about, act) {
  const filters = $("filters").elements;
  let page = 0;
  let rows = [];

  function offer(select, options) {
    select.append(new Option("any", ""), ...options);
    select.parentElement.hidden = !options.length;
  }
  offer(filters.label, (about.classes ?? []).map((label) => new Option(label, label)));
  offer(filters.confusion, about.confusions.map((pair, index) => new Option(pair.join(" → "), index)));
  offer(filters.annotator, about.annotators.map((name) => new Option(name, name)));

  async function refresh() {
    const [label = filters.label.value, suggested = ""] = about.confusions[filters.confusion.value] ?? [];
    const status = filters.status.value;
    const reply = await call(`rows?${new URLSearchParams({ status, label, suggested, page, annotator: filters.annotator.value })}`);
    if (page && !reply.rows.length) return turn(-1);
    rows = reply.rows;
    $("rows").replaceChildren(
      ...rows.map((row) => {
        const hint = row.answer ? [] : [" → ", element("bdi", { className: "suggested" }, row.suggested), ` ${percent(row.score)}`];
        return element("li", {}, element("label", {}, element("input", { type: "checkbox" }), ...summary(row, about, ...hint)));
      }),
    );
    const last = reply.first + rows.length;
    $("range").textContent = rows.length ? `${count(reply.first + 1)} to ${count(last)} of ${count(reply.count)}` : "No row passes these filters.";
    $("earlier").disabled = !page;
    $("later").disabled = last >= reply.count;
    for (const button of $("list").querySelectorAll("[data-for]")) {
      button.hidden = status === (button.dataset.for === "answered" ? "open" : "answered");
    }
  }

  function turn(pages) {
    page += pages;
    return refresh();
  }

  const boxes = () => [...$("rows").querySelectorAll("input")];
  const send = (action, done) =>
    act(async () => {
      const ticks = boxes();
      const answers = rows.filter((_, at) => ticks[at].checked).map((row) => [row.row, action, row.accepted]);
      if (!answers.length) return "Select some rows first.";
      await call("answer", { answers });
      await refresh();
      return `${done} ${count(answers.length)} ${answers.length === 1 ? "row" : "rows"}.`;
    });

  $("filters").onchange = ({ target }) => {
    // A confusion names a label too, so only one of the two filters can hold.
    if (target === filters.label) filters.confusion.value = "";
    if (target === filters.confusion) filters.label.value = "";
    act(() => turn(-page));
  };
  $("all").onclick = () => {
    const checked = !boxes().every((box) => box.checked);
    for (const box of boxes()) box.checked = checked;
  };
  $("accept-all").onclick = () => send("change", "Changed");
  $("keep-all").onclick = () => send("keep", "Kept");
  $("drop-all").onclick = () => send("drop", "Dropped");
  $("reopen-all").onclick = () => send("reopen", "Reopened");
  $("earlier").onclick = () => act(() => turn(-1));
  $("later").onclick = () => act(() => turn(1));

  const keys = { x: $("all"), a: $("accept-all"), k: $("keep-all"), d: $("drop-all"), r: $("reopen-all") };
  return { refresh, press: (key) => keys[key] && !keys[key].hidden && (() => keys[key].click()) };
}
