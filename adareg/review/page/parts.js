// The form for a label that has parts: a box for each name of a set, or a menu for each token's tag.
import { $, element, percent } from "./shared.js";

const DOUBTED = 0.2;

export function partsForm(about, submit) {
  const form = $("parts");
  const isSet = about.parts.kind === "set";
  const controls = () => [...form.querySelectorAll("input, select")];

  function box({ text, label, score }, index) {
    const key = index < 9 ? [element("kbd", {}, index + 1)] : [];
    const chance = score === undefined ? [] : [element("span", { className: "chance" }, percent(label ? 1 - score : score))];
    return element("label", {}, ...key, element("input", { type: "checkbox", checked: label, value: text }), element("bdi", {}, text), ...chance);
  }

  function menu({ text, label, suggested, score }) {
    const options = about.parts.names.map((name) => new Option(name, name, false, name === label));
    const select = element("select", { ariaLabel: `The tag of ${text}`, className: label === "O" ? "quiet" : "" }, ...options);
    const hint = suggested === label ? [] : [element("bdi", { className: "suggested" }, suggested)];
    const token = element("label", { className: score > DOUBTED || hint.length ? "doubted" : "" }, element("bdi", {}, text), select, ...hint);
    select.dataset.score = score;
    return token;
  }

  form.className = about.parts.kind;
  form.hidden = false;
  (isSet ? $("likely") : $("cells")).before(form);
  $("change").hidden = !isSet;
  form.onsubmit = (event) => {
    event.preventDefault();
    submit(controls().flatMap((each) => (isSet && !each.checked ? [] : [each.value])));
  };
  form.onkeydown = (event) => {
    if (event.key === "Escape") event.target.blur();
    if (event.key !== "Enter") return;
    event.preventDefault();
    event.stopPropagation();
    form.requestSubmit();
  };

  return {
    show: (row) => $("each").replaceChildren(...row.parts.map(isSet ? box : menu)),
    add(text) {
      const found = controls().find((each) => each.value === text);
      if (found) found.checked = true;
      else $("each").append(box({ text, label: true }, controls().length));
    },
    press(key) {
      if (key === "enter") return () => form.requestSubmit();
      if (isSet) return controls()[key - 1] && (() => controls()[key - 1].click());
      return key === "c" && (() => controls().sort((a, b) => b.dataset.score - a.dataset.score)[0].focus());
    },
  };
}
