// Shows each view that the server sends. All text goes in through textContent.
/* global document, EventSource, fetch */

const byId = (id) => document.getElementById(id);
const make = (template) => byId(template).content.firstElementChild.cloneNode(true);
const SLIDER_STEPS = 1000;

function fill(element, texts) {
  for (const [selector, text = ""] of Object.entries(texts)) {
    const target = element.querySelector(selector);
    // Writing the same text would undo the user's selection.
    if (target.textContent !== text) target.textContent = text;
  }
}

/** Keeps one child for each item, and the same one from view to view, so that a drag is not interrupted. */
function sync(parent, items, keyOf, create, update) {
  const keys = items.map((item) => String(keyOf(item)));
  for (const child of [...parent.children]) if (!keys.includes(child.dataset.key)) child.remove();
  const existing = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  items.forEach((item, at) => {
    const child = existing.get(keys[at]) ?? create(item);
    child.dataset.key = keys[at];
    if (parent.children[at] !== child) parent.insertBefore(child, parent.children[at] ?? null);
    update(child, item);
  });
}

// One at a time, so that the last position of a slider is the last to arrive.
let sending = Promise.resolve();

function set(key, value) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" } };
  sending = sending.then(() => fetch("set", { ...request, body: JSON.stringify({ key, value }) }).catch(showOffline));
}

function updateSlider(label, { key, label: name, min, max, value, text }) {
  fill(label, { span: name, output: text });
  const input = label.querySelector("input");
  input.setAttribute("aria-label", name);
  input.setAttribute("aria-valuetext", text);
  if (!input.matches(":active")) input.value = ((value - min) / (max - min)) * SLIDER_STEPS;
  input.oninput = () => set(key, Number((min + ((max - min) * input.value) / SLIDER_STEPS).toPrecision(6)));
}

function createCard({ shape, name }) {
  const card = make("card");
  card.classList.add(shape);
  card.setAttribute("aria-label", name);
  if (shape === "switch") {
    const button = Object.assign(document.createElement("button"), { className: "figure", role: "switch" });
    button.setAttribute("aria-label", name);
    card.querySelector(".figure").replaceWith(button);
  }
  return card;
}

function updateCard(card, { shape, name, wiring, text, detail, description, caution, amount, controls = [] }) {
  fill(card, { h3: name, ".wiring": wiring, ".text": text, ".detail": detail });
  fill(card, { ".description": description, ".caution": caution });
  card.style.setProperty("--amount", amount ?? 0.5);
  card.classList.toggle("on", shape === "dial" ? amount !== undefined : amount > 0);
  if (shape !== "switch") {
    return sync(
      card.querySelector(".controls"),
      controls,
      ({ key }) => key,
      () => make("slider"),
      updateSlider,
    );
  }
  const button = card.querySelector("button");
  button.setAttribute("aria-checked", amount > 0);
  button.onclick = () => set(controls[0].key, 1 - controls[0].value);
}

function updateCall(row, { at, what, given, outcome = "waiting", result }) {
  row.className = outcome;
  fill(row, { time: new Date(at).toTimeString().slice(0, 8), b: what, code: given, p: result });
}

function size(bytes) {
  return bytes < 2 ** 20 ? `${Number((bytes / 1024).toFixed(1))} KB` : `${Number((bytes / 2 ** 20).toFixed(1))} MB`;
}

function showHeap({ samples, limit, spanMs }) {
  if (samples.length === 0) return;
  const [now, used] = samples.at(-1);
  const peak = Math.max(...samples.map(([, bytes]) => bytes));
  const top = Math.min(2 ** Math.ceil(Math.log2(peak * 1.2)), Math.max(limit, peak));
  const shownMs = Math.min(Math.max(now - samples[0][0], 5000), spanMs);
  const points = samples.map(([at, bytes]) => [600 - (600 * (now - at)) / shownMs, 100 - (100 * bytes) / top]);
  byId("heap-line").setAttribute("d", `M${points.join("L")}`);
  byId("heap-area").setAttribute("d", `M${points[0][0]},100L${points.join("L")}L600,100Z`);
  fill(document, {
    "#heap-text": `${size(used)} of ${size(limit)}`,
    "#heap-top": size(top),
    "#heap-span": `last ${Math.round(shownMs / 1000)} s`,
  });
}

function showStatus(status) {
  byId("status").textContent = status;
  document.body.classList.toggle("running", status === "running");
  byId("inputs").inert = status !== "running";
}

function showOffline() {
  showStatus("the simulator has ended");
}

function show({ name = "Virtual board", board, running, cards, calls, heap }) {
  document.title = `${name} · mcp-xs`;
  fill(document, { "#name": name, "#board": board && `virtual ${board}` });
  showStatus(running ? "running" : "the app is not running");
  const isInput = ({ shape }) => shape === "switch" || shape === "sliders";
  const idOf = ({ id }) => id;
  sync(
    byId("outputs"),
    cards.filter((card) => !isInput(card)),
    idOf,
    createCard,
    updateCard,
  );
  sync(byId("inputs"), cards.filter(isInput), idOf, createCard, updateCard);
  sync(
    byId("calls"),
    [...calls].reverse(),
    ({ number }) => number,
    () => make("call"),
    updateCall,
  );
  showHeap(heap);
}

const events = new EventSource("events");
events.onmessage = ({ data }) => show(JSON.parse(data));
events.onerror = showOffline;
