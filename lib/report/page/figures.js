// Numbers as people read them, and the scales that they are drawn on.

const LADDERS = [
  { ns: 1e-9, "µs": 1e-6, ms: 1e-3, s: 1 },
  { "µJ": 1e-6, mJ: 1e-3, J: 1, kJ: 1e3 },
  { B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40 },
];
/** Units that a simulated machine may count in, and that are never chosen for display. */
const OTHER_UNITS = { us: [1e-6, "s"], min: [60, "s"], h: [3600, "s"], uJ: [1e-6, "J"], Wh: [3600, "J"], kWh: [3.6e6, "J"] };

const known = (value) => value !== null && value !== undefined;
const largest = (values) => values.reduce((most, value) => Math.max(most, value ?? 0), 0);
const commas = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${commas(count)} ${noun}${count === 1 ? "" : "s"}`;
const rounded = (value, digits = 3) =>
  Math.abs(value) >= 10 ** digits ? commas(Math.round(value)) : value.toLocaleString("en-US", { maximumSignificantDigits: digits });
const percent = (share) => `${rounded(100 * share, Math.abs(share) < 0.1 ? 2 : 3)}%`;
const signed = (share) => `${share < 0 ? "−" : "+"}${percent(Math.abs(share))}`;

/** "41 ms", "1.2 kJ", "11 ticks"; the unit "%" is a share, and none is a count. */
function quantity(value, unit, digits = 3) {
  if (!known(value)) return "not known";
  if (unit === "%") return percent(value);
  if (unit in OTHER_UNITS) return quantity(value * OTHER_UNITS[unit][0], OTHER_UNITS[unit][1], digits);
  const ladder = LADDERS.find((units) => unit in units);
  if (!ladder || value === 0) return joined([rounded(value, digits + 1), unit], " ");
  const base = value * ladder[unit];
  const rungs = Object.entries(ladder);
  const [name, scale] = rungs.findLast(([, size]) => Math.abs(base) >= size) ?? rungs[0];
  return `${rounded(base / scale, digits)} ${name}`;
}

const time = (value) => quantity(value, report.units.time);
const energy = (value) => quantity(value, report.units.energy);

/** "358 G", for a unit to follow. */
function prefixed(value) {
  const power = Math.min(5, Math.max(0, Math.floor(Math.log10(value) / 3 + 1e-9)));
  return `${rounded(value / 1000 ** power)} ${["", "k", "M", "G", "T", "P"][power]}`;
}

/** A scale from `low` to `high` with about five round ticks. `at` gives a value's share of the width. */
function scaleOf(low, high, unit) {
  if (high <= low) high = low + 1;
  const rough = (high - low) / 6;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((multiple) => multiple * decade >= rough);
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
  const at = (value) => Math.min(1, (value - low) / (high - low));
  const label = (tick) => el(at(tick) < 0.04 ? "span.first" : at(tick) > 0.96 ? "span.last" : "span", quantity(tick, unit, 4));
  return {
    at,
    plot: (...marks) => el(".plot", ticks.map((tick) => placed(el(".grid"), at(tick))), marks),
    axis: () => el(".row", el("div"), el(".axis", ticks.map((tick) => placed(label(tick), at(tick))))),
  };
}
