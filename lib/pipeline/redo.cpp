#include "pipeline/redo.hpp"

#include <algorithm>
#include <filesystem>

#include "exec/result_writer.hpp"

namespace triroute {

std::vector<bool> jobs_to_redo(const Batch& batch, exec::RunRecord& record) {
  const bool doomed =
      record.stop_cause || record.total.wrong > 0 || record.total.failed > batch.manifest.targets.max_failed;
  if (doomed || record.tainted_jobs.empty()) return {};
  std::vector<bool> redo(batch.jobs.size());
  for (const int job : record.tainted_jobs) redo[job] = true;
  for (std::size_t job = 0; job < redo.size(); ++job) {
    for (const int need : batch.jobs[job].needs()) redo[job] = redo[job] || redo[need];
  }
  for (std::size_t job = redo.size(); job-- > 0;) {
    for (const Operand& operand : batch.jobs[job].operands) {
      if (redo[job] && operand.producer() >= 0) redo[operand.producer()] = true;
    }
  }

  for (std::size_t job = 0; job < redo.size(); ++job) {
    if (!redo[job] || batch.jobs[job].command() == nullptr || record.jobs[job].settled() == 0) continue;
    for (const int tainted : record.tainted_jobs) {
      ++record.total.wrong;
      record.problems.push_back(
          {.kind = exec::Problem::Kind::wrong,
           .job = tainted,
           .message = fmt::format(
               R"(a narrow precision failed after other items had used it, and redoing those would run the command "{}" again; )"
               R"(remove "precision", or set "verify" to "all")",
               batch.jobs[job].id())});
    }
    return {};
  }
  return redo;
}

void discard_results(const Batch& batch, const std::vector<bool>& jobs, const std::string& results_folder,
                     exec::RunRecord& record) {
  record.total = {};
  record.tainted_jobs.clear();
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    if (jobs[index]) {
      record.jobs[index] = {};
      record.paces[index] = {};
    }
    record.total += record.jobs[index];
    const Job& job = batch.jobs[index];
    if (!jobs[index] || !job.output) continue;
    for (const exec::TensorSelection& selection : exec::tensor_selections(job, *job.output)) {
      for (std::int64_t item = 0; item < (job.output->per_item() ? job.work.items : 1); ++item) {
        std::filesystem::remove(results_folder + '/' + job.output->fill(item, job.naming->name(item), selection.name));
      }
    }
  }
  for (auto& [key, route] : record.routes) {
    if (jobs[batch.routing.candidates[route.candidate].job])
      route = {route.candidate, route.slot, route.lanes, route.start, route.finish, 0, route.transfer, route.energy};
  }
  std::erase_if(record.problems, [&](const exec::Problem& problem) {
    return jobs[problem.job] && problem.kind != exec::Problem::Kind::dropped;
  });
}

}  // namespace triroute
