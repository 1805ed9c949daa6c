#include "report/gate_json.hpp"

#include "core/keywords.hpp"

namespace triroute {
namespace {

using namespace json_values;

Json job_figure_json(const JobFigure& figure) {
  return Object()("job", text(figure.job))("name", figure.name)("value", number(figure.value));
}

Json sample_json(const RunSample& sample) {
  Object object;
  object("time", number(sample.time))("setup", number(sample.setup))("energy", number(sample.energy));
  return object("jobs", list(sample.jobs, job_figure_json));
}

Json spread_json(const Spread& spread) {
  Object object;
  object("median", number(spread.median))("low", number(spread.low))("high", number(spread.high));
  return object("runs", spread.runs);
}

Json figure_json(const BaselineFigure& figure) {
  constexpr auto kOutcomes = keywords("within_limit", "within_noise", "regressed");
  Object object;
  object("name", figure.name)("change", number(figure.change))("outcome", kOutcomes[static_cast<int>(figure.outcome)]);
  return object("before", spread_json(figure.before))("now", spread_json(figure.now));
}

Json comparison_json(const BaselineComparison& comparison) {
  Object object;
  object("path", text(comparison.path))("limit", number(comparison.limit));
  object("mismatches", list(comparison.mismatches, text))("lost_routes", list(comparison.lost_routes, text));
  return object("figures", list(comparison.figures, figure_json));
}

}  // namespace

void add_gate(Object& root, const Gate& gate) {
  root("repeat", gate.repeat)("warmup", gate.warmup)("samples", list(gate.samples, sample_json));
  root("baseline", gate.baseline ? comparison_json(*gate.baseline) : Json());
}

}  // namespace triroute
