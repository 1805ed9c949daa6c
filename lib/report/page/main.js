// The page, from top to bottom.

function abridgedNote() {
  return page.jobs > report.decisions.length && el("section.dim",
    `This run has ${counted(page.jobs, "job")}. The page lists ${commas(report.decisions.length)}: those that failed, then the longest. ` +
    "Totals and how busy each device was cover them all, and report.json lists them all.");
}

function footer() {
  const link = (name) => Object.assign(el("a", name), { href: name });
  return el("footer", "Written by triroute. Beside this page, ", link("report.json"), " has every figure, and ", link("trace.json"),
    " has every chunk of work, for ui.perfetto.dev.");
}

document.querySelector("main").replaceWith(el("main", verdictHeader(), abridgedNote(), errorsSection(), warningsSection(), checksSection(),
  baselineSection(), repeatsSection(), shardsSection(), timelineSection(), energySection(), rooflineSection(), decisionsSection(), footer()));
