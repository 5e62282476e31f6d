// Starts the page, switches between its views, and hands keys to the one that shows.

import { listView } from "./list.js";
import { $, call, say } from "./shared.js";
import { singleView } from "./single.js";

const about = await call("about");
$("data").textContent = about.data;
$("flag").textContent = `--corrections ${about.folder}`;

const single = singleView(about, act);
const list = listView(about, act);
let view = single;

// While a request is under way, another key would answer a row that the user has not seen.
async function act(task) {
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  try {
    say((await task()) ?? "");
  } catch (error) {
    say(error.message, true);
    if (error.isStale) await view.refresh();
  } finally {
    document.body.ariaBusy = "false";
  }
}

$("undo").onclick = () =>
  act(async () => {
    const { undone } = await call("undo", {});
    await view.refresh();
    if (!undone.length) return "This tab has nothing to undo. The list can reopen any row.";
    return undone.length === 1 ? `Row ${undone[0]} is as it was.` : `${undone.length} rows are as they were.`;
  });

$("switch").onclick = () =>
  act(() => {
    view = view === single ? list : single;
    $("switch").lastElementChild.textContent = view === single ? "List" : "One at a time";
    $("single").hidden = $("finished").hidden = true;
    $("list").hidden = view === single;
    return view.refresh();
  });

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("select, input:not([type=checkbox])");
  const isClicking = event.key === "Enter" && event.target.matches("button");
  if (isTyping || isClicking || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const shared = { u: $("undo"), l: $("switch") }[key];
  const action = shared ? () => shared.click() : view.press(key);
  if (action) {
    event.preventDefault();
    action();
  }
});

act(view.refresh);
