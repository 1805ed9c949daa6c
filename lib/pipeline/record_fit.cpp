#include "pipeline/record_fit.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "io/file.hpp"
#include "io/temporary.hpp"
#include "pipeline/run.hpp"

namespace triroute {
namespace {

using namespace json_values;

/// By job: "gpu0/opencl".
using Placements = std::map<std::string, std::set<std::string>>;

Placements placements_of(const RunReport& report) {
  Placements placements;
  for (const RouteRow& route : report.routes) {
    if (route.items > 0) placements[as_utf8(route.name.job)].insert(route.name.device + '/' + route.name.runtime);
  }
  return placements;
}

bool nearly_equal(double a, double b) { return std::abs(a - b) <= 1e-10 * std::abs(a); }

class Fitter {
 public:
  explicit Fitter(const RecordedRun& run)
      : run_(run), real_(run.report), files_{recorded_manifest(run), recorded_machine(run)} {
    if (real_.verdict != Verdict::refused) files_.arguments = {"--force"};
    if (run.record.failed_fast) files_.arguments.emplace_back("--fail-fast");
    if (run.options.effort != plan::Effort::normal)
      files_.arguments.insert(files_.arguments.end(), {"--effort", std::string(name_of(run.options.effort))});
  }

  FittedRecording fit() && {
    replay();
    if (run_.record.stop_cause && placements_of(replayed()) != placements_of(real_)) stop_at_the_same_point();
    match_totals();
    if (confine_strays()) match_totals();
    match_job_targets();
    if (replayed().verdict != real_.verdict) stand_in();
    if (replayed().verdict != real_.verdict)
      throw Error("its replay would end in {}, not {}", name_of(replayed().verdict), name_of(real_.verdict));
    note_routes_left_out();
    files_.report = Json::parse(last_.json);
    return std::move(files_);
  }

 private:
  const RunReport& replayed() const { return last_.report; }

  void replay() {
    const Options options{.manifest = folder_.path() + "/manifest.json",
                          .out = folder_.path() + "/out",
                          .machine = folder_.path() + "/machine.json",
                          .effort = run_.options.effort,
                          .force = real_.verdict != Verdict::refused,
                          .fail_fast = run_.record.failed_fast};
    replace_file(options.manifest, files_.manifest.dump());
    replace_file(*options.machine, files_.machine.dump());
    last_ = run_manifest(options, Reports::json_in_memory);
  }

  void scale_costs(std::initializer_list<const char*> keys, double factor) {
    for (Json& device : files_.machine["devices"]) {
      for (Json& entries : device["costs"]) {
        for (Json& entry : entries) {
          for (const char* key : keys) {
            if (entry.contains(key) && entry[key].is_number()) entry[key] = number(entry[key].get<double>() * factor);
          }
        }
      }
    }
  }

  /// What the routes do not account for, such as start-up, goes into `join`. Returns whether anything changed.
  bool match_time() {
    if (nearly_equal(*real_.time, *replayed().time)) return false;
    const double routes = *replayed().time - files_.machine["join"].get<double>();
    files_.machine["join"] = number(std::max(0.0, *real_.time - routes));
    if (routes > *real_.time) scale_costs({"setup", "time"}, *real_.time / routes);
    return true;
  }

  bool match_energy() {
    const auto wanted = real_.energy.total;
    const auto found = replayed().energy.total;
    double for_work = 0;
    for (const RouteRow& route : replayed().routes) for_work += route.energy.value_or(0);
    if (!wanted || !found || nearly_equal(*wanted, *found) || for_work == 0) return false;
    scale_costs({"setup_energy", "energy"}, std::max(0.0, 1 + (*wanted - *found) / for_work));
    return true;
  }

  /// A change of costs may change the plan, and so take another round.
  void match_totals() {
    constexpr int kMostRounds = 8;
    for (int round = 0; round < kMostRounds && real_.published && replayed().published; ++round) {
      if (!match_time() && !match_energy()) return;
      replay();
    }
  }

  /// The job that failed follows those that had finished, and those that never started follow it.
  void stop_at_the_same_point() {
    const std::vector<exec::Tally>& tallies = run_.record.jobs;
    const auto failed =
        std::ranges::find_if(tallies, [](const exec::Tally& job) { return job.failed + job.wrong > 0; });
    if (failed == tallies.end()) return;
    Json& jobs = files_.manifest["jobs"];
    const std::size_t culprit = failed - tallies.begin();
    std::vector<bool> upstream(tallies.size());
    upstream[culprit] = true;
    for (std::size_t job = tallies.size(); job-- > 0;) {
      for (const int need : run_.batch.jobs[job].needs()) upstream[need] = upstream[need] || upstream[job];
      if (upstream[job]) continue;
      if (tallies[job].completed == run_.batch.jobs[job].work.items) jobs[culprit]["after"].push_back(jobs[job]["id"]);
      if (tallies[job].settled() == 0) jobs[job]["after"].push_back(jobs[culprit]["id"]);
    }
    replay();
  }

  /// Knowing what the run had yet to measure, the planner may choose a route that the run did not.
  bool confine_strays() {
    Placements real = placements_of(real_);
    Placements now = placements_of(replayed());
    bool any = false;
    for (Json& job : files_.manifest["jobs"]) {
      const std::string id = job["id"];
      if (real[id].empty() || std::ranges::includes(real[id], now[id])) continue;
      job["devices"] = real[id];
      files_.notes.push_back(fmt::format(R"(job "{}" is confined to the routes that it took)", id));
      any = true;
    }
    if (any) replay();
    return any;
  }

  /// An average cost has no tail, so a limit that would be judged otherwise keeps its ratio to the value instead.
  void match_job_targets() {
    const auto is_target = [](const Check& check) { return !check.job.empty() && check.name != "accuracy"; };
    std::vector<Check> real;
    std::vector<Check> now;
    std::ranges::copy_if(real_.checks, std::back_inserter(real), is_target);
    std::ranges::copy_if(replayed().checks, std::back_inserter(now), is_target);
    std::map<std::pair<std::string, std::string>, Check> restated;
    for (Check& check : now) restated[{check.job, check.name}] = std::move(check);
    const std::size_t notes_before = files_.notes.size();
    for (const Check& check : real) {
      Check& twin = restated[{as_utf8(check.job), check.name}];
      if (twin.status == check.status || !(check.value > 0) || !(twin.value > 0)) continue;
      twin.limit = *check.limit * *twin.value / *check.value;
      for (Json& job : files_.manifest["jobs"]) {
        if (job["id"] == twin.job) job["targets"][check.name] = target_text(twin);
      }
      files_.notes.push_back(
          fmt::format(R"(the {} limit of job "{}" is scaled to the simulation)", check.name, check.job));
    }
    if (files_.notes.size() > notes_before) replay();
  }

  /// For a cause that abstract jobs cannot have: a baseline, accuracy, a changed source, a full disk.
  void stand_in() {
    Json& jobs = files_.manifest["jobs"];
    if (real_.verdict == Verdict::pass) return;
    if (real_.verdict == Verdict::refused) {
      jobs.push_back(Object()("id", "(refused)")("kind", "abstract"));
    } else {
      files_.manifest["targets"]["max_failed"] = 0;
      const Effect effect = real_.verdict == Verdict::fail ? Effect::corrupt : Effect::error;
      for (Json& device : files_.machine["devices"]) {
        if (effect == Effect::corrupt) device["faults"] = Json::array();
        device["faults"].push_back(Object()("job", jobs.back()["id"])("effect", name_of(effect))("count", 1));
      }
    }
    const auto failed = std::ranges::find(real_.checks, Status::fail, &Check::status);
    files_.notes.push_back(fmt::format("{} stands in for {}, which cannot be replayed",
                                       real_.verdict == Verdict::refused ? "an unsupported job" : "a fault",
                                       failed != real_.checks.end() && real_.verdict != Verdict::error
                                           ? fmt::format("the failed {} check", failed->name)
                                           : "the cause"));
    replay();
  }

  void note_routes_left_out() {
    Placements now = placements_of(replayed());
    for (const auto& [job, routes] : placements_of(real_)) {
      for (const std::string& route : routes) {
        if (!now[job].contains(route) && real_.verdict != Verdict::refused)
          files_.notes.push_back(fmt::format(R"(job "{}" ran on {}, and in the replay does not)", job, route));
      }
    }
  }

  const RecordedRun& run_;
  const RunReport& real_;
  FittedRecording files_;
  TemporaryFolder folder_;
  FinishedRun last_;
};

}  // namespace

FittedRecording fit_recording(const RecordedRun& run) { return Fitter(run).fit(); }

}  // namespace triroute
