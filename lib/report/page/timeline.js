// For each device, when each job was planned to run and when it did.

const routeKey = (route) => JSON.stringify([route.job, route.label]);

/** Each route as planned and as it ran, under its own device and under any that it holds. */
function lanesByDevice() {
  const lanes = new Map();
  for (const [side, routes] of [["planned", page.planned], ["actual", report.routes]]) {
    for (const route of routes) lanes.set(routeKey(route), { ...lanes.get(routeKey(route)), route, [side]: route });
  }
  const all = [...lanes.values()].sort((a, b) => a.route.start - b.route.start);
  const places = all.flatMap((lane) => [lane.route.device, lane.route.holds].filter(known).map((device) => ({ ...lane, device })));
  return grouped(places, (lane) => lane.device);
}

function laneFigures({ planned, actual }) {
  if (!actual) return `${counted(planned.items, "item")} planned`;
  const differs = planned?.items !== actual.items && page.planned.length > 0;
  return [counted(actual.items, "item"), differs && ` (planned ${commas(planned?.items ?? 0)})`,
    actual.errors > 0 && [", ", el("b.toned.fail", `${commas(actual.errors)} failed`)]];
}

function laneRow(lane, plot, at) {
  const { route, planned, actual } = lane;
  const bar = (style, word, { start, finish }) =>
    withTip(placed(el(style), at(start), known(finish) ? at(finish) : 1), `${word}: from ${time(start)} to ${time(finish)}`);
  return el(".row.lane",
    routeTitle(route),
    plot(planned && bar(known(planned.finish) ? ".bar.planned" : ".bar.planned.open", "planned", planned),
      actual && bar(".bar.actual", "ran", actual)),
    el(".dim", laneFigures(lane)));
}

/** The share of the device's slots that were at work, step by step over the run. */
function busyArea(percents, width) {
  const steps = percents.map((share, step) => `V${100 - share}H${step + 1}`).join("");
  return svg("svg", { viewBox: `0 0 ${percents.length / width} 100`, preserveAspectRatio: "none" }, svg("path", { d: `M0 100${steps}V100Z` }));
}

function deviceGroup(device, lanes, plot, at) {
  const MOST_LANES = 12;
  const length = ({ route }) => (route.finish ?? route.start) - route.start;
  if (lanes.length > MOST_LANES) lanes.sort((a, b) => troubledFirst(a.route, b.route) || length(b) - length(a));
  const busy = Object.hasOwn(page.busy, device.id) && page.busy[device.id];
  const mean = busy && busy.reduce((sum, share) => sum + share) / busy.length;
  const slots = counted(device.slots, device.class === "cpu" && !report.simulated ? "core" : "slot");
  const state = busy ? `${mean < 1 ? "under 1" : Math.round(mean)}% busy` : lanes.length === 0 && "not used";
  return el(`.stack.tight.group.${device.class}`,
    el(".row", deviceName(device.id), plot(busy && busyArea(busy, at(page.end))), el(".dim", joined([slots, state]))),
    lanes.length > 0 && paged(lanes, MOST_LANES, "route", (lane) => laneRow(lane, plot, at), ".stack.tight"));
}

function moveLine(move) {
  return el("p.dim", `At ${time(move.time)}, ${counted(move.items, "item")} of job "${move.job}" moved from ${move.from.label}, ` +
    `which ${move.cause === "dropped" ? "was dropped" : "ran late"}, to ${move.to.label}.`);
}

function timelineNotes(ran) {
  const timedHere = report.decisions.some(({ measured }) => Object.values(measured).some((cost) => cost.source === "this run"));
  const notes = joined([
    report.time.earlier > 0 && `This is the last attempt; those before it took ${time(report.time.earlier)}.`,
    report.time.setup > 0 && "Set-up is the time before the first item began.",
    ran && timedHere && "Jobs that were new to this machine began before their plan, since it was made from their first items' times.",
    page.planned.some((route) => !known(route.finish)) && "A dashed plan has no end, because that job's cost was not known.",
  ], " ");
  return notes && el("p.dim", notes);
}

function timelineSection() {
  const lanes = lanesByDevice();
  if (lanes.size === 0) return null;
  const ran = report.verdict !== "refused" || known(report.shards);
  const { predicted, setup, earlier } = report.time;
  const last = largest([ran && page.end, predicted, ...[...page.planned, ...report.routes].map((route) => route.finish)]);
  // A distant deadline would squeeze the run into a corner.
  const limit = report.checks.find((check) => check.name === "deadline")?.limit;
  const deadline = known(limit) && limit >= earlier && limit - earlier <= 1.5 * last ? limit - earlier : null;
  const scale = scaleOf(0, 1.02 * largest([last, deadline]), report.units.time);
  const { at } = scale;
  const plot = (...marks) => scale.plot(marks, known(deadline) && withTip(placed(el(".limit"), at(deadline)), `deadline: ${time(limit)}`));

  const whole = el(".row.skipped", el("b", "Whole run"),
    plot(known(predicted) && withTip(placed(el(".bar.planned"), 0, at(predicted)), `planned: ${time(predicted)}`),
      ran && withTip(placed(el(".bar.actual"), 0, at(page.end)), `ran: ${time(page.end)}`)),
    el(".dim", ran ? joined([time(page.end), setup > 0 && `set-up ${time(setup)}`]) : known(predicted) && `${time(predicted)} planned`));
  return section("timeline", "Timeline",
    ran ? "When each job was planned to run on each device, and when it did." : "The nearest plan. It was not run.",
    legend(["planned", "planned"], ran && ["", "ran"], ran && ["faint", "how busy the device was"], known(deadline) && ["rule", "deadline"]),
    el(ran ? ".stack.tight" : ".stack.tight.unrun", scale.axis(), whole,
      paged(report.devices, 16, "device", (device) => deviceGroup(device, lanes.get(device.id) ?? [], plot, at), ".stack.tight")),
    timelineNotes(ran),
    report.moves.length > 0 && paged(report.moves, 5, "move", moveLine, ".stack.tight"));
}
