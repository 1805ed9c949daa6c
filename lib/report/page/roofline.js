// How near each route came to what its device can do, on logarithmic axes.

const CHART = { width: 400, height: 260, left: 68, right: 12, top: 16, bottom: 42, mostPoints: 12 };

const roofOver = ({ intensity, peak, bandwidth }) => Math.min(peak, bandwidth * intensity);

/** Whole decades around `values`, laid out between two coordinates. */
function logScale(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values) / 1.5));
  const high = Math.ceil(Math.log10(Math.max(...values) * 1.5));
  const every = Math.ceil((high - low) / 7);
  return {
    low: 10 ** low,
    high: 10 ** high,
    ticks: Array.from({ length: Math.floor((high - low) / every) + 1 }, (_, index) => 10 ** (low + index * every)),
    at: (value) => from + ((to - from) * (Math.log10(value) - low)) / (high - low),
  };
}

function rooflineChart(routes) {
  const { width, height, left, top } = CHART;
  const [right, bottom] = [width - CHART.right, height - CHART.bottom];
  const points = routes.map((route) => route.roofline);
  const roofs = [...grouped(routes.filter((route) => known(route.roofline.peak)), (route) => route.roofline.peak).values()]
    .map(([route]) => ({ ...route.roofline, precision: route.precision }));
  const x = logScale([...points.map((point) => point.intensity), ...roofs.map((roof) => roof.peak / roof.bandwidth)], left, right);
  const y = logScale([...points.map((point) => point.rate), ...roofs.flatMap((roof) => [roof.peak, roof.bandwidth * x.low * 1.5])], bottom, top);
  const text = (atX, atY, anchor, words, more) => svg("text", { x: atX, y: atY, "text-anchor": anchor, ...more }, words);

  const roofLine = ({ peak, bandwidth, precision }) => {
    const start = Math.max(x.low, y.low / bandwidth);
    const corners = [[start, bandwidth * start], [peak / bandwidth, peak], [x.high, peak]];
    return [svg("polyline", { class: "roof", points: corners.map(([a, b]) => `${x.at(a)},${y.at(b)}`).join(" ") }),
      text(right, y.at(peak) - 12, "end", `${precision} peak ${prefixed(peak)}OP/s`)];
  };
  const dot = (point, index) => {
    const [cx, cy] = [x.at(point.intensity), y.at(point.rate)];
    return [known(point.peak) && svg("line", { class: "gap", x1: cx, x2: cx, y1: cy, y2: y.at(roofOver(point)) }),
      svg("circle", { cx, cy, r: 9 }), text(cx, cy + 4, "middle", String(index + 1), { class: "number" })];
  };
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Roofline; the list below has its figures" },
    x.ticks.map((tick) => [svg("line", { class: "rule", x1: x.at(tick), x2: x.at(tick), y1: top, y2: bottom }),
      text(x.at(tick), bottom + 16, tick === x.high ? "end" : "middle", rounded(tick))]),
    y.ticks.map((tick) => [svg("line", { class: "rule", x1: left, x2: right, y1: y.at(tick), y2: y.at(tick) }),
      text(left - 6, y.at(tick) + 4, "end", prefixed(tick))]),
    text((left + right) / 2, height - 6, "middle", "operations for each byte of memory moved"),
    text(-(top + bottom) / 2, 12, "middle", "operations a second", { transform: "rotate(-90)" }),
    roofs.map(roofLine), points.map(dot));
}

function rooflineEntry(route, index) {
  const point = route.roofline;
  const limit = point.bandwidth * point.intensity < point.peak ? `the device's memory (${prefixed(point.bandwidth)}B/s)` : "the device's arithmetic";
  return el("li", el("span.pin", String(index + 1)), el("div", el("b", route.job), el("span.dim", " ", runtimeOf(route)),
    known(point.peak) && el("p", `${percent(point.rate / roofOver(point))} of what ${limit} allows`),
    el("p.dim", joined([`${prefixed(point.rate)}OP/s`, known(route.operations_per_joule) && `${prefixed(route.operations_per_joule)}OP/J`]))));
}

function rooflineSection() {
  const routes = report.routes.filter(({ roofline }) => roofline?.rate > 0 && roofline.intensity > 0);
  if (routes.length === 0) return null;
  const figure = ([device, all]) => {
    const longest = all.sort((a, b) => b.finish - b.start - (a.finish - a.start)).slice(0, CHART.mostPoints);
    return el(`figure.${toneOf(device)}`, deviceName(device), rooflineChart(longest), el("ul.stack", longest.map(rooflineEntry)),
      all.length > longest.length && el("p.dim", `These are the ${longest.length} longest of ${counted(all.length, "route")}.`));
  };
  const lacksRoof = routes.some((route) => !known(route.roofline.peak));
  return section("roofline", "Roofline",
    "How fast each job ran (dots) against the most that its device can do (line). Under the slope, memory sets that limit; " +
    "under the flat part, arithmetic does. OP is one operation. " +
    (report.simulated ? "Here both come from the machine file." : "A job's time includes reading and writing its items."),
    paged([...grouped(routes, (route) => route.device)], 8, "device", figure, ".stack.charts"),
    lacksRoof && el("p.dim", report.simulated ? "A device has a line only where the machine file gives its datasheet."
      : ["Where the line is missing, the device's limits have not been measured. Run ", el("code", "triroute probe --measure"), " once, and later reports will have it."]));
}
