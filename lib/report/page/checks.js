// Each target against its limit, then the other checks.

const CHECK_TITLES = {
  deadline: "Deadline", energy: "Energy budget", correct: "Correct results", unsupported: "Work supported",
  sources_unchanged: "Inputs unchanged", accuracy: "Accuracy", regression: "Regression", shards: "Shards whole",
  throughput: "Throughput", latency_p95: "Latency (p95)", energy_per_item: "Energy per item",
};
const MARKS = { pass: "✓", fail: "✗", skipped: "–" };

const titleOf = (check) => CHECK_TITLES[check.name] ?? check.name;

function checkTitle(check) {
  return withTip(el("div", el("span.mark", MARKS[check.status]), el("b", titleOf(check)),
    check.job && el("span.dim", " ", check.job)), `${check.name}: ${check.status}`);
}

function standing({ name, status, value, limit, unit, at_least: floor }) {
  if (status === "skipped") return "not judged";
  if (name === "regression") return signed(value);
  const spare = floor ? value - limit : limit - value;
  if (spare >= 0) return status === "pass" ? `${quantity(spare, unit)} to spare` : "not met";
  return `${quantity(-spare, unit)} ${floor ? "short" : "over"}`;
}

function targetRow(check) {
  // A regression's figures are changes, so its bar is the whole that they are changes to.
  const [value, limit] = [check.value, check.limit].map((figure) => (check.name === "regression" ? 1 + figure : figure));
  const width = 1.06 * Math.max(value, limit) || 1;
  const rule = placed(el(".limit", el("span", check.at_least ? "at least" : "limit")), limit / width);
  return el(`.row.top.${check.status}`, checkTitle(check),
    el(".stack.tight.gauge",
      el(".track", placed(el(".bar"), 0, value / width), rule),
      el(".dim", check.detail)),
    el("div", el("b.toned", standing(check)), check.within_noise && [" ", el("span.tag.toned.warning", "within the noise")]));
}

function checkRow(check) {
  return el(`.row.top.${check.status}`, checkTitle(check), el(check.status === "fail" ? ".wide.toned" : ".wide.dim", check.detail));
}

function checksSection() {
  const hasBar = (check) => Boolean(check.unit) && known(check.limit) && known(check.value);
  const rank = (check) => (check.status === "fail" ? 0 : 4) + (check.job ? 2 : 0) + (hasBar(check) ? 0 : 1);
  const isIdle = (check) => check.status === "skipped" && !known(check.limit);
  const checks = report.checks.filter((check) => !isIdle(check)).sort((a, b) => rank(a) - rank(b));
  const idle = report.checks.filter(isIdle);
  return section("checks", "Targets and checks", null,
    paged(checks, 12, "check", (check) => (hasBar(check) ? targetRow(check) : checkRow(check))),
    idle.length > 0 && el("details", el("summary.dim", `Not checked: ${[...new Set(idle.map(titleOf))].join(", ").toLowerCase()}`),
      paged(idle, 20, "check", checkRow)));
}
