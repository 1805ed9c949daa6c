// Each target against its limit, then the other checks.

const CHECK_TITLES = {
  deadline: "Deadline", energy: "Energy budget", correct: "Correct results", unsupported: "Allowed devices",
  sources_unchanged: "Inputs unchanged", accuracy: "Accuracy", regression: "No regression", throughput: "Throughput",
  latency_p95: "Latency, 95th percentile", energy_per_item: "Energy per item",
};
const MARKS = { pass: "✓", fail: "✗", skipped: "–" };

function checkTitle(check) {
  return withTip(el("div", el("span.mark", MARKS[check.status]), el("b", CHECK_TITLES[check.name] ?? check.name),
    check.job && el("span.dim", " ", check.job)), `${check.name}: ${check.status}`);
}

function standing({ status, value, limit, unit, at_least: floor }) {
  if (status === "skipped") return "not judged";
  const gap = quantity(Math.abs(value - limit), unit);
  return status === "pass" ? `${gap} to spare` : `${gap} ${floor ? "short" : "over"}`;
}

function targetRow(check) {
  const { value, limit, unit } = check;
  const width = 1.06 * Math.max(value, limit) || 1;
  return el(`.row.top.${check.status}`, checkTitle(check),
    el(".stack.tight.gauge",
      el(".track", placed(el(".bar"), 0, value / width), withTip(placed(el(".limit"), limit / width), `limit: ${quantity(limit, unit)}`)),
      el(".dim", check.detail)),
    el("div", el("b.toned", standing(check)), check.within_noise && [" ", el("span.tag.toned.warning", "within the noise")]));
}

function checkRow(check) {
  return el(`.row.top.${check.status}`, checkTitle(check), el(check.status === "fail" ? ".wide.toned" : ".wide.dim", check.detail));
}

function checksSection() {
  const hasBar = (check) => Boolean(check.unit) && known(check.limit) && known(check.value);
  const rank = (check) => (hasBar(check) ? 0 : 2) + (check.status === "fail" ? -4 : check.status === "skipped" ? 1 : 0);
  const checks = [...report.checks].sort((a, b) => rank(a) - rank(b));
  return section("checks", "Targets and checks", "✓ holds, ✗ does not, – was not asked for or had nothing to judge.",
    paged(checks, 20, "check", (check) => (hasBar(check) ? targetRow(check) : checkRow(check))),
    checks.some(hasBar) && legend(["", report.verdict === "refused" ? "predicted" : "this run"], ["rule", "limit"]));
}
