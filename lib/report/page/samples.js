// The runs of --repeat, and the comparison with --baseline.

const OUTCOMES = {
  within_limit: ["pass", "within the limit"],
  within_noise: ["warning", "over the limit, but within the noise"],
  regressed: ["fail", "regressed"],
};

/** Not from zero, since the differences are what matters. */
function closeScale(values, unit) {
  const [low, high] = [values.reduce((a, b) => Math.min(a, b)), largest(values)];
  const margin = Math.max(0.08 * (high - low), 0.01 * high);
  return scaleOf(Math.max(0, low - margin), high + margin, unit);
}

function samplePlot(title, key, median, unit) {
  const values = report.samples.map((sample) => sample[key]).filter(known);
  if (values.length < 2 || !known(median)) return null;
  const { at, plot, axis } = closeScale(values, unit);
  const dots = values.slice(0, 1000).map((value, index) => withTip(placed(el(".dot"), at(value)), `run ${index + 1}: ${quantity(value, unit, 4)}`));
  return el(".cpu", el(".row", el("b", title), plot(dots, placed(el(".limit"), at(median))), el("div", el("b", quantity(median, unit)), el("span.dim", " median"))), axis());
}

function repeatsSection() {
  if (!(report.repeat > 1) || report.samples.length === 0) return null;
  const { samples, repeat, warmup, units } = report;
  const runs = samples.length < repeat ? `It stopped after ${samples.length} of ${repeat} runs` : `It ran ${repeat} times`;
  return section("repeats", "Repeats",
    `${runs}${warmup > 0 ? `, after ${counted(warmup, "warm-up")}` : ""}. The median is what is judged; the sections below show the last run.`,
    samplePlot("Time", "time", report.time.value, units.time), samplePlot("Energy", "energy", report.energy.value, units.energy),
    samples.length > 1 && legend(["round", "one run"], ["rule", "median"]));
}

function comparison({ name, before, now, change, outcome }) {
  const unit = report.units[name];
  const allowed = before.median * (1 + report.baseline.limit);
  const { at, plot, axis } = closeScale([before.low, before.high, now.low, now.high, allowed], unit);
  const [tone, words] = OUTCOMES[outcome];
  const row = (title, style, { low, median, high, runs }) =>
    el(`.row.lane.${style}`, el("div", title),
      plot(placed(el(".bar.whole.faint"), at(low), at(high)), placed(el(".dot"), at(median)), withTip(placed(el(".limit"), at(allowed)), `limit: ${quantity(allowed, unit)}`)),
      el(".dim", `${quantity(median, unit)}, from ${counted(runs, "run")}`));
  return el(`.stack.tight.${tone}`,
    el(".inline", el("b", name === "time" ? "Time without set-up" : "Energy"), el("b.toned", `${signed(change)}, ${words}`)),
    row("baseline", "skipped", before), row("now", tone, now), axis());
}

function baselineSection() {
  const { baseline } = report;
  if (!baseline) return null;
  const note = (tone) => (text) => el(`.message.${tone}`, lines(text));
  const compared = baseline.figures.length > 0;
  return section("baseline", "Against the baseline",
    compared ? `A change fails only where it is beyond both the limit and the noise between runs. The baseline is ${baseline.path}.` : `${baseline.path} was not compared with this run.`,
    baseline.figures.map(comparison),
    compared && legend(["round", "median"], ["faint", "where the true median may lie"], ["rule", `limit, +${percent(baseline.limit)}`]),
    baseline.mismatches.length > 0 && paged(baseline.mismatches, 8, "difference", note("warning")),
    baseline.lost_routes.length > 0 && paged(baseline.lost_routes, 8, "route", note("fail")));
}
