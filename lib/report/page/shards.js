// The runs that a merge joined.

function shardsSection() {
  if (!report.shards?.length) return null;
  const { at, plot, axis } = scaleOf(0, 1.02 * largest(report.shards.map((shard) => shard.time)), report.units.time);
  const row = (shard) => el(`.row.lane.${shard.verdict === "pass" ? "cpu" : "fail"}`,
    withTip(el(".cut", known(shard.index) ? `shard ${shard.index}` : "at the merge", el("span.dim", " ", shard.host)), shard.folder),
    plot(known(shard.time) && placed(el(".bar.whole"), 0, at(shard.time))),
    el(".dim", joined([counted(shard.items, "item"), known(shard.time) && time(shard.time), shard.verdict !== "pass" && shard.verdict])));
  const slowestFirst = [...report.shards].sort((a, b) => (b.verdict !== "pass") - (a.verdict !== "pass") || b.time - a.time);
  return section("shards", "Shards", "The slowest is what the deadline judges. The sections below add the shards up.",
    el(".stack.tight", axis(), paged(slowestFirst, 12, "shard", row, ".stack.tight")));
}
