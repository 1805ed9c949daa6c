// For each job, every route that was considered and why it was taken or not.

const ranRoutes = grouped(report.routes, (route) => route.job);
const tensors = (types) => types.map(({ dtype, shape }) => joined([shape.join(" × "), dtype], " ")).join(", ");
const bytes = (count) => quantity(count, "B");

function costText(cost, way) {
  if (!known(cost?.time)) return "";
  const evidence = [cost.basis, cost.source === "profile" ? "in earlier runs" : cost.source === "this run" ? "in this run" : `from the ${cost.source}`];
  return joined([
    `${time(cost.time)}${cost.energy > 0 ? ` and ${energy(cost.energy)}` : ""} an item`,
    cost.setup > 0 && `set-up ${time(cost.setup)}`,
    way.bound && `limited by ${way.bound}`,
  ]) + ` (${joined([evidence.join(" "), cost.samples > 0 && counted(cost.samples, "sample"), cost.samples > 1 && `spread ${percent(cost.spread)}`])})`;
}

function ranText(route) {
  return joined([
    `Ran ${counted(route.items, "item")} from ${time(route.start)} to ${time(route.finish)}`,
    route.lanes > 1 && `${route.lanes} at a time`,
    !["", "simulated", "process"].includes(route.implementation) && `using ${route.implementation}`,
    known(route.energy) && `${energy(route.energy)} (${route.energy_basis})`,
    route.fallbacks > 0 && `${commas(route.fallbacks)} taken over from a route that failed`,
  ]);
}

const ranOn = (decision, way) => ranRoutes.get(decision.job)?.find((route) => route.label === way.label);
const isTaken = (decision, way) => way.items > 0 || ranOn(decision, way)?.items > 0;

function outcomeOf(way, ran) {
  if (way.items > 0) return "Planned";
  if (ran?.items > 0) return "Used, though not planned";
  if (!way.supported) return "Not possible";
  if (!way.allowed) return "Not allowed";
  return way.reason === "supported" ? "Possible" : "Passed over";
}

function wayRow(decision, way) {
  const chosen = isTaken(decision, way);
  const ran = ranOn(decision, way);
  return el(`.way.${chosen ? toneOf(way.device) : "skipped"}`,
    el(".toned", el("span.mark", chosen ? "●" : "○"), el(chosen ? "b" : "span", way.label)),
    el("div", el("b", outcomeOf(way, ran)), way.reason !== "supported" && `: ${way.reason}`,
      el("p.dim", costText(decision.measured[way.label], way)), ran && el("p.dim", ranText(ran))));
}

function workPairs({ shape, data }) {
  const pairs = [
    ["One item", shape.inputs?.length > 0 && joined([tensors(shape.inputs), shape.results?.length > 0 && tensors(shape.results)], " → ")],
    ["Work for one item", shape.operations > 0 && `${prefixed(shape.operations)}OP over ${bytes(shape.memory_bytes)} of memory`],
    ["Data", data.input_bytes > 0 && joined([`${bytes(data.input_bytes)} ${[...new Set(data.location)].join(" and ")}`,
      data.result_bytes > 0 && `${bytes(data.result_bytes)} of results`], "; ")],
    ["Moving it between devices", joined(Object.entries(data.transfer_from).map(([job, cost]) => `${time(cost)} from ${job}`))],
    ["Model's SHA-256", shape.sha256],
  ];
  return el("dl.pairs", pairs.filter(([, value]) => value).map(([name, value]) => [el("dt", name), el("dd", value)]));
}

function decisionEntry(decision, open) {
  const rank = (way) => (way.items > 0 ? 0 : way.supported && way.allowed ? 1 : way.supported ? 2 : 3);
  const ways = decision.support.sort((a, b) => rank(a) - rank(b));
  const chosen = ways.filter((way) => isTaken(decision, way));
  const entry = el("details", el("summary", el("b", decision.job),
    el("span.dim", ` ${decision.shape.kind}, ${counted(decision.shape.items, "item")}`),
    chosen.slice(0, 4).map((way) => [" ", el(`span.tag.toned.${toneOf(way.device)}`, way.label)]), chosen.length > 4 && " …"));
  return fill(Object.assign(entry, { open }), [el(".stack",
    chosen.length === 0 && troubled.has(decision.job) && lines(decision.reason),
    paged(ways, 12, "route", (way) => wayRow(decision, way)),
    decision.hint && el("p.dim", `Note: ${decision.hint}.`),
    workPairs(decision))]);
}

function decisionsSection() {
  const all = [...report.decisions].sort(troubledFirst);
  if (all.length === 0) return null;
  const listOf = (decisions) =>
    decisions.length > 0 ? paged(decisions, 20, "job", (decision) => decisionEntry(decision, decisions.length <= 6)) : el("p.dim", "No job matches.");
  const list = el("div", listOf(all));
  const search = all.length > 20 && Object.assign(el("input"), {
    type: "search", placeholder: "Find a job", ariaLabel: "Find a job",
    oninput: () => list.replaceChildren(listOf(all.filter(({ job }) => job.toLowerCase().includes(search.value.toLowerCase())))),
  });
  const aim = { margin: "the most room under the targets", time: "the least time", energy: "the least energy" }[report.objective];
  return section("decisions", "Where each job was sent, and why",
    `A route is a device, the runtime that reaches it, and a precision. The planner aimed for ${aim}. ` +
    (all.some(({ support }) => support.some((way) => way.items === 0 && known(way.run_time)))
      ? "Where a route was passed over, its figures are the whole run's had the job gone there, against the plan's." : ""), search, list);
}
