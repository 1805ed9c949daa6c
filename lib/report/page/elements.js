// The run, and the few ways of making elements. Users' text only ever becomes text nodes, never markup.

/** report.json, cut to the jobs that matter most, with `page` for what only the charts need. */
const report = JSON.parse(document.getElementById("data").textContent);
const page = report.page;

/** Control characters are spelled as in the terminal. */
function visible(text, controls = /[\x00-\x1f\x7f-\x9f]/g) {
  const spell = (byte) => "\\x" + byte.toString(16).padStart(2, "0");
  return String(text).replace(controls, (c) => [...new TextEncoder().encode(c)].map(spell).join(""));
}

function fill(node, children) {
  for (const child of children.flat(Infinity)) {
    if (child) node.append(child instanceof Node ? child : visible(child));
  }
  return node;
}

/** `el("p.dim.cut", ...)`. Children may be nodes, text or lists of them; those that are falsy are left out. */
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes.filter(Boolean));
  return fill(node, children);
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, children);
}

const withTip = (node, tip) => Object.assign(node, { title: visible(tip) });
const lines = (text) => Object.assign(el("pre"), { textContent: visible(text, /[\x00-\x08\x0b-\x1f\x7f-\x9f]/g) });
const joined = (parts, separator = ", ") => parts.filter(Boolean).join(separator);
const legend = (...keys) => el(".legend", keys.filter(Boolean).map(([key, text]) => el("span", el(`span.key.${key}`), text)));

function section(id, title, about, ...children) {
  return Object.assign(el("section", el("div", el("h2", title), about && el("p.dim", about)), children), { id });
}

/** Puts a node between two shares of its parent's width. */
function placed(node, from, to) {
  node.style.left = `${100 * from}%`;
  if (to !== undefined) node.style.width = `${100 * Math.max(0, to - from)}%`;
  return node;
}

/** A list that is built a few entries at a time, as the reader asks. */
function paged(entries, step, noun, build, style = ".stack") {
  const list = el(style);
  const more = el("button");
  let shown = 0;
  more.onclick = () => {
    more.remove();
    const next = entries.slice(shown, shown + (shown ? 100 : step));
    fill(list, next.map(build));
    shown += next.length;
    more.textContent = `Show more (${counted(entries.length - shown, noun)} left)`;
    if (shown < entries.length) list.append(more);
  };
  more.onclick();
  return list;
}

function grouped(entries, keyOf) {
  const groups = new Map();
  for (const entry of entries) {
    const key = keyOf(entry);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(entry);
  }
  return groups;
}

/** Jobs with an error or a missed target, which lead any list that is cut short. */
const troubled = new Set([...report.errors, ...report.checks.filter((check) => check.status === "fail")].map(({ job }) => job));
const troubledFirst = (a, b) => troubled.has(b.job) - troubled.has(a.job);

const devices = new Map(report.devices.map((device) => [device.id, device]));
const toneOf = (id) => devices.get(id)?.class ?? "cpu";

function deviceName(id) {
  const name = devices.get(id)?.name;
  return withTip(el(".cut", el("b.toned", id), name !== "simulated" && el("span.dim", " ", name)), joined([id, name], ": "));
}

const runtimeOf = (route) => joined([route.runtime !== "sim" && route.runtime, route.precision !== "none" && route.precision], " ");
const routeTitle = (route) => withTip(el(".cut", route.job, el("span.dim", " ", runtimeOf(route))), `${route.job} on ${route.label}`);
