// Energy by device and by job, and where each figure came from.

const BASES = {
  measured: "read from a meter, which counts all that the device did, other programs' work included",
  apportioned: "the job's share of what the meter saw while it ran",
  modelled: "worked out from the watts that you stated and the time that the device was busy. A job's figure is what it added above idle",
  mixed: "part was read from a meter, and part was modelled",
  simulated: "taken from the machine file, with no hardware involved. A job's figure is what it added above idle",
  unavailable: report.simulated ? "the machine file does not give it" : 'no meter can be read. To have it modelled, give the device\'s watts under "power" in the manifest, or with --power',
};

function meterNote({ meter, uncertainty, note }) {
  return joined([meter && `${meter.name}: ${meter.scope}, updated every ${quantity(meter.period, "s")}`,
    uncertainty > 0 && `up to ${energy(uncertainty)} more may have gone unseen`, note], "; ");
}

function energySection() {
  const { devices: entries, value: total } = report.energy;
  if (entries.length === 0) return null;
  const routes = report.routes.filter((route) => known(route.energy)).sort((a, b) => b.energy - a.energy);
  const routesOn = grouped(routes, (route) => route.device);
  const most = largest([...entries.map((entry) => entry.value), routes[0]?.energy]) || 1;
  const routeRow = (route) =>
    el(".row.lane", routeTitle(route), el(".track.thin", placed(el(".bar.faint"), 0, route.energy / most)),
      el(".dim", joined([energy(route.energy), route.items > 1 && known(route.energy_per_item) && `${energy(route.energy_per_item)} an item`]),
        route.energy_basis === "apportioned" && [" ", el("span.tag", route.energy_basis)]));
  const deviceRows = (entry) =>
    el(`.stack.tight.${toneOf(entry.device)}`,
      el(".row", deviceName(entry.device), known(entry.value) ? el(".track", placed(el(".bar"), 0, entry.value / most)) : el("div"),
        el("div", el("b", entry.within ? `counted in ${entry.within}` : energy(entry.value)), " ", el("span.tag", entry.basis))),
      meterNote(entry) && el(".row", el("div"), el(".wide.dim", meterNote(entry))),
      routesOn.has(entry.device) && paged(routesOn.get(entry.device), 5, "route", routeRow, ".stack.tight"));
  const bases = new Set([...entries.map((entry) => entry.basis), ...routes.map((route) => route.energy_basis)]);
  return section("energy", "Energy by device", known(total) && "Each device's figure covers the whole run, idle time included. Its jobs are beneath it.",
    paged(entries, 16, "device", deviceRows),
    el("div", [...bases].map((basis) => el("p.dim", el("b", basis), `: ${BASES[basis]}.`))));
}
