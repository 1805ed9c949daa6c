// The top of the page: what happened, in a sentence and three figures, and what went wrong.

function fact(title, figure, ...notes) {
  return el("div", el("dt", title), el("dd", el("b", figure), notes.map((note) => note && el("p.dim", note))));
}

function facts() {
  const { items } = report;
  if (report.verdict === "refused" && !report.shards) {
    return [
      fact("Items", commas(items.total), "none was published"),
      known(report.time.predicted) && fact("Time, had it run", time(report.time.predicted), "predicted"),
      known(report.energy.predicted) && fact("Energy, had it run", energy(report.energy.predicted), "predicted"),
    ];
  }
  const basis = (figure) => joined([figure.basis, report.samples.length > 1 && `median of ${report.samples.length} runs`,
    report.time.attempts > 1 && `over ${report.time.attempts} attempts`]);
  const predicted = (figure, show) => known(figure.predicted) && report.time.attempts === 1 && `the plan said ${show(figure.predicted)}`;
  return [
    fact("Items finished", `${commas(items.completed)} of ${commas(items.total)}`,
      items.failed > 0 && `${commas(items.failed)} failed`,
      items.reused > 0 && `${commas(items.reused)} kept from an earlier attempt`,
      items.verified > 0 && `${commas(items.verified)} compared with a reference`),
    fact("Time", time(report.time.value), basis(report.time), report.shards && "of the slowest shard", predicted(report.time, time)),
    fact("Energy", energy(report.energy.value), known(report.energy.value) ? basis(report.energy) : "no meter or stated power",
      predicted(report.energy, energy)),
  ];
}

function verdictHeader() {
  return el(`header.${report.verdict}`,
    el(".inline", el("span.badge", report.verdict), el("h1", report.name),
      report.simulated && withTip(el("span.tag", "simulated machine"), "Time and energy come from a machine file, not from hardware"),
      el("span.tag", `exit ${report.exit}`)),
    el("p.headline", page.headline),
    el("dl.facts", facts()));
}

function errorsSection() {
  if (report.errors.length === 0) return null;
  const refused = report.verdict === "refused";
  const title = refused ? "Why it was refused" : report.items.published > 0 ? "Items left out" : "What went wrong";
  // Items often fail alike, and one message is enough for them all.
  const alike = [...grouped(report.errors, (error) => JSON.stringify([error.job, error.device, error.message])).values()];
  const entry = (errors) => {
    const [{ job, item, device, message }] = errors;
    const named = errors.slice(0, 8).map((error, index) => [index > 0 && ", ", el("b", error.item)]);
    const subject = known(item) && el("p", "Job ", el("b", job), errors.length > 1 ? ", items " : ", item ", named,
      errors.length > named.length && ` and ${commas(errors.length - named.length)} more`,
      device && el("span.dim", ` on ${device}`));
    return el(`.message.${refused ? "refused" : "error"}`, subject, lines(message));
  };
  const unlisted = page.errors - report.errors.length;
  return section("errors", title, null, paged(alike, 5, "message", entry),
    unlisted > 0 && el("p.dim", `Not on this page: ${counted(unlisted, "more error")}. See report.json.`));
}

function warningsSection() {
  if (report.warnings.length === 0) return null;
  return section("warnings", "Warnings", null, paged(report.warnings, 5, "warning", (text) => el(".message.warning", lines(text))));
}
