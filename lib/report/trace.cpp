#include "report/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/json_text.hpp"

namespace triroute {
namespace {

constexpr int kPowerSteps = 400;

/// Sets a run's tracks apart from those of the others that it will be merged with.
struct TracePlace {
  std::string prefix;  ///< of the names of its processes
  int first_id = 0;
  double origin = 0;
};

int first_trace_id(Shard shard) {
  int stride = 1'000'000'000;
  while (stride > INT32_MAX / (shard.count + 1)) stride /= 10;
  return shard.index * stride;
}

class TraceWriter {
 public:
  TraceWriter(const TraceInputs& inputs, TracePlace place, const TextSink& sink)
      : in_(inputs),
        place_(std::move(place)),
        sink_(sink),
        // Ticks have no length of their own, so they are drawn as milliseconds.
        nanoseconds_(convert({1, inputs.report.plan.units.time}, "ns").value_or(1e6)) {
    for (const RouteName& name : in_.candidates) {
      routes_.push_back({json_quoted(name.job), fmt::format(R"("job":{},"runtime":"{}","precision":"{}")",
                                                            json_quoted(name.job), name.runtime, name.precision)});
    }
  }

  void write() {
    sink_("{\"traceEvents\":[");
    name_process(run_process(), "run");
    name_thread(run_process(), place_.first_id, "run");
    // Of repeated runs the report has the median, and the record is the last one's.
    const auto& samples = in_.report.gate.samples;
    const double end = samples.empty() ? in_.report.time.value_or(in_.record.end) : samples.back().time;
    if (in_.start > 0) span(run_process(), place_.first_id, R"("set-up")", Phase::setup, 0, in_.start, "");
    if (!in_.record.routes.empty())
      span(run_process(), place_.first_id, R"("join")", Phase::join, in_.record.end, end, "");
    for (int device = 0; device < std::ssize(in_.report.devices); ++device) {
      name_process(process_of(device),
                   fmt::format("{} ({})", in_.report.devices[device].id, in_.report.devices[device].name));
    }
    for (const exec::TraceSpan& each : in_.record.spans) task_span(each);
    route_spans();
    events();
    if (end > 0) power_counters(end);
    sink_("\n]}\n");
  }

 private:
  struct RouteText {
    std::string job;
    std::string arguments;
  };

  template <typename... Args>
  void event(fmt::format_string<Args...> members, Args&&... args) {
    line_ = line_.empty() ? "\n{" : ",\n{";
    fmt::format_to(std::back_inserter(line_), members, std::forward<Args>(args)...);
    sink_(line_ += '}');
  }

  /// The run's own process comes first, and devices follow.
  int run_process() const { return place_.first_id; }
  int process_of(int device) const { return place_.first_id + device + 1; }

  /// In microseconds, on a grid that doubles hold exactly, so that spans which touch never overlap by rounding.
  double at(double time) const { return std::round((place_.origin + time) * nanoseconds_ / 125) / 8; }

  void name_process(int process, std::string_view name) {
    event(R"("ph":"M","pid":{},"tid":0,"name":"process_name","args":{{"name":{}}})", process,
          json_quoted(place_.prefix + std::string(name)));
    event(R"("ph":"M","pid":{0},"tid":0,"name":"process_sort_index","args":{{"sort_index":{0}}})", process);
  }

  void name_thread(int process, int thread, std::string_view name) {
    event(R"("ph":"M","pid":{},"tid":{},"name":"thread_name","args":{{"name":{}}})", process, thread,
          json_quoted(name));
  }

  /// Thread numbers are unique across processes, as some viewers assume.
  int track(int device, int slot, bool copies) {
    const auto [entry, is_new] = tracks_.try_emplace({device, slot, copies}, place_.first_id + tracks_.size() + 1);
    if (is_new) {
      name_thread(process_of(device), entry->second,
                  fmt::format("{} {} {}", in_.report.devices[device].id, copies ? "copy queue" : "slot", slot));
      event(R"("ph":"M","pid":{},"tid":{},"name":"thread_sort_index","args":{{"sort_index":{}}})", process_of(device),
            entry->second, 2 * slot + (copies ? 1 : 0));
    }
    return entry->second;
  }

  void span(int process, int thread, std::string_view quoted_name, Phase phase, double start, double end,
            std::string_view arguments) {
    double& busy_until = busy_until_[thread];
    const double from = std::max(at(start), busy_until);
    busy_until = std::max(at(end), from);
    event(R"("ph":"X","pid":{},"tid":{},"name":{},"cat":"{}","ts":{},"dur":{},"args":{{{}}})", process, thread,
          quoted_name, name_of(phase), from, busy_until - from, arguments);
  }

  void task_span(const exec::TraceSpan& each) {
    static const RouteText kSeveral{R"("several jobs")", R"("job":null)"};
    const RouteText& route = each.candidate >= 0 ? routes_[each.candidate] : kSeveral;
    const std::string name =
        each.phase == Phase::compute ? route.job : fmt::format("\"{} {}", name_of(each.phase), route.job.substr(1));
    const std::string arguments = each.range.count == 0
                                      ? route.arguments
                                      : fmt::format(R"({},"first":{},"items":{},"chunks":{})", route.arguments,
                                                    each.range.first, each.range.count, each.chunks);
    const double end = each.start + each.duration;
    span(process_of(each.device), track(each.device, each.slot, each.phase == Phase::transfer), name, each.phase,
         each.start, end, arguments);
    if (const int held = each.candidate >= 0 ? in_.layout.candidates[each.candidate].holds : -1;
        held >= 0 && each.phase == Phase::compute) {
      span(process_of(held), track(held, 0, false), name, each.phase, each.start, end, arguments);
    }
  }

  /// Routes overlap freely, so they are asynchronous spans, which need not nest.
  void route_spans() {
    std::int64_t id = std::int64_t{place_.first_id} * 1000;
    for (const RouteRow& route : in_.report.routes) {
      const int process = process_of(static_cast<int>(
          std::ranges::find(in_.report.devices, route.name.device, &Device::id) - in_.report.devices.begin()));
      const std::string name = json_quoted(fmt::format("{} on {}", route.name.job, route.name.label));
      event(
          R"("ph":"b","pid":{},"tid":0,"cat":"route","id":{},"name":{},"ts":{},"args":{{"items":{},"energy":{},"errors":{},"fallbacks":{}}})",
          process, ++id, name, at(route.start), route.items,
          route.energy ? fmt::format("{:.12g}", *route.energy) : "null", route.errors, route.fallbacks);
      event(R"("ph":"e","pid":{},"tid":0,"cat":"route","id":{},"name":{},"ts":{})", process, id, name,
            at(*route.finish));
    }
  }

  void events() {
    for (const MoveRow& move : in_.report.moves) {
      event(
          R"("ph":"i","s":"g","pid":{},"tid":0,"cat":"move","name":"{}","ts":{},"args":{{"job":{},"items":{},"from":{},"to":{}}})",
          run_process(), move.forced ? "fallback" : "move", at(move.time), json_quoted(move.from.job), move.items,
          json_quoted(move.from.label), json_quoted(move.to.label));
    }
    constexpr std::size_t kErrorsShown = 100;
    for (const Message& error : std::span(in_.report.errors).first(std::min(in_.report.errors.size(), kErrorsShown))) {
      event(
          R"("ph":"i","s":"p","pid":{},"tid":0,"cat":"error","name":"error","ts":{},"args":{{"job":{},"message":{}}})",
          run_process(), at(in_.record.end), json_quoted(error.job), json_quoted(error.text));
    }
  }

  /// On a simulated machine, each span's energy is spread evenly over the steps that it covers.
  std::vector<std::vector<double>> simulated_power(double end) const {
    const double step = end / kPowerSteps;
    std::vector<std::vector<double>> drawn;
    drawn.reserve(in_.power.size());
    for (const DevicePower& power : in_.power) drawn.emplace_back(kPowerSteps, power.idle);
    for (const exec::TraceSpan& each : in_.record.spans) {
      if (each.energy == 0 || each.duration == 0) continue;
      const int companion = each.candidate >= 0 ? in_.layout.candidates[each.candidate].holds : -1;
      const double share = companion >= 0 ? in_.costs[each.candidate].companion_share : 0;
      for (int i = static_cast<int>(each.start / step); i < kPowerSteps && i * step < each.start + each.duration; ++i) {
        const double overlap = std::min((i + 1) * step, each.start + each.duration) - std::max(i * step, each.start);
        const double power = each.energy / each.duration * overlap / step;
        drawn[each.device][i] += power * (1 - share);
        if (companion >= 0) drawn[companion][i] += power * share;
      }
    }
    return drawn;
  }

  void power_counters(double end) {
    const auto simulated = in_.report.plan.simulated ? simulated_power(end) : std::vector<std::vector<double>>();
    for (const DeviceEnergy& entry : in_.report.energy.devices) {
      const std::vector<double>& watts = simulated.empty() ? entry.watts : simulated[entry.device];
      const double step = end / static_cast<double>(std::max<std::size_t>(watts.size(), 1));
      std::string last;
      for (int i = 0; i < std::ssize(watts) && entry.value; ++i) {
        std::string value = fmt::format("{:.3g}", watts[i]);
        if (value == last) continue;
        event(R"("ph":"C","pid":{},"tid":0,"name":"power","ts":{},"args":{{"{}":{}}})", process_of(entry.device),
              at(i * step), name_of(entry.basis), value);
        last = std::move(value);
      }
    }
  }

  const TraceInputs& in_;
  TracePlace place_;
  const TextSink& sink_;
  double nanoseconds_;
  std::vector<RouteText> routes_;
  std::map<std::tuple<int, int, bool>, int> tracks_;
  std::map<int, double> busy_until_;
  std::string line_;
};

}  // namespace

void write_trace(const TraceInputs& inputs, const TextSink& sink) {
  const std::optional<Shard>& shard = inputs.report.shard;
  TraceWriter(inputs, shard ? TracePlace{shard->name() + ": ", first_trace_id(*shard)} : TracePlace(), sink).write();
}

std::string merge_trace_json(const TraceInputs& inputs, int shards, double origin) {
  std::string json;
  const TextSink sink = [&](std::string_view text) { json += text; };
  TraceWriter(inputs, {"merge: ", first_trace_id({shards, shards}), origin}, sink).write();
  return json;
}

}  // namespace triroute
