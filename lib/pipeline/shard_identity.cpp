#include "pipeline/shard_identity.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/hash.hpp"
#include "exec/item_keys.hpp"
#include "io/file.hpp"

namespace triroute {
namespace {

constexpr std::uint64_t kContentSampled = 16 << 20;
constexpr std::int64_t kFilesSampled = 256;

std::uint64_t with_number(std::uint64_t hash, std::uint64_t number) {
  return quick_hash({reinterpret_cast<const char*>(&number), sizeof number}, hash);
}

/// Of all of the file where it is within `budget`, and else of stretches from its start to its end.
std::uint64_t sampled_content(const std::string& path, std::uint64_t budget, std::uint64_t hash) try {
  constexpr std::uint64_t kStretch = 1 << 15;
  const File file = File::open(path);
  const std::uint64_t size = file.size();
  hash = with_number(hash, size);
  if (size <= budget) return quick_hash(file.read(0, size).view(), hash);
  const std::uint64_t gaps = budget / kStretch - 1;
  for (std::uint64_t i = 0; i <= gaps; ++i)
    hash = quick_hash(file.copy((size - kStretch) * i / gaps, kStretch).view(), hash);
  return hash;
} catch (const Error&) {
  return hash;  // It will fail as an item.
}

std::uint64_t identify_source(const Operand& operand, std::uint64_t hash) {
  hash = with_number(hash, operand.source->count());
  if (const auto* rows = std::get_if<RowsSpec>(&operand.spec))
    return sampled_content(rows->path, kContentSampled, hash);
  const FileList* files = operand.source->files();
  if (files == nullptr) return hash;
  const std::int64_t step = divide_up(files->size(), kFilesSampled);
  for (std::int64_t index = 0; index < files->size(); ++index) {
    hash = with_number(quick_hash(files->relative(index), hash), files->file_size(index));
    if (index % step == 0)
      hash = sampled_content(files->path(index), kContentSampled / divide_up(files->size(), step), hash);
  }
  return hash;
}

std::uint64_t identify_work(const Job& job, std::uint64_t hash) {
  hash = with_number(hash, work_hash(job.work));
  for (const auto& file : {job.ranking.labels_file, job.ranking.truth_file}) {
    if (file) hash = sampled_content(file->value, kContentSampled, hash);
  }
  if (const auto* infer = std::get_if<InferWork>(&job.work.action)) {
    for (const std::string& name : weight_files(*infer->model))
      hash = sampled_content(std::filesystem::path(infer->model_path).replace_filename(name), kContentSampled, hash);
  }
  return hash;
}

/// Each source once, however many jobs name it.
std::vector<const Operand*> distinct_sources(std::span<const Job> jobs) {
  std::vector<const Operand*> operands;
  std::set<const Source*> seen;
  for (const Job& job : jobs) {
    for (const Operand& operand : job.operands) {
      if (operand.producer() < 0 && seen.insert(operand.source.get()).second) operands.push_back(&operand);
    }
  }
  return operands;
}

}  // namespace

std::uint64_t manifest_hash(const std::string& path) { return quick_hash(read_file(path).view()); }

RunIdentity identify_run(std::span<const Job> jobs, const Options& options) {
  std::map<std::string, std::string> vars;
  for (const std::string& setting : options.overrides.vars) vars[setting.substr(0, setting.find('='))] = setting;
  std::uint64_t settings = 0;
  for (const auto& [name, setting] : vars) settings = quick_hash(setting, settings);
  std::uint64_t chosen = 0;
  std::uint64_t work = 0;
  for (const Job& job : jobs) {
    chosen = quick_hash(job.id(), chosen);
    work = identify_work(job, work);
  }
  std::uint64_t inputs = 0;
  for (const Operand* operand : distinct_sources(jobs)) inputs = identify_source(*operand, inputs);
  return {{kManifestAspect, manifest_hash(options.manifest)},
          {"the values of --set", settings},
          {"the jobs that were chosen", chosen},
          {"the work, models or kernels", work},
          {"the inputs", inputs}};
}

std::uint64_t local_stamp(std::span<const Job> jobs) {
  const exec::ItemKeys keys(jobs, 0);
  std::uint64_t stamp = 0;
  for (int job = 0; job < std::ssize(jobs); ++job) stamp = with_number(stamp, keys.lineage(job));
  for (const Operand* operand : distinct_sources(jobs)) {
    if (const auto* rows = std::get_if<RowsSpec>(&operand->spec))
      stamp = with_number(stamp, std::filesystem::last_write_time(rows->path).time_since_epoch().count());
    const FileList* files = operand->source->files();
    for (std::int64_t index = 0; files != nullptr && index < files->size(); ++index)
      stamp = with_number(stamp, files->fingerprint(index));
  }
  return stamp;
}

}  // namespace triroute
