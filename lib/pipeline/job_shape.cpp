#include "pipeline/job_shape.hpp"

#include <algorithm>
#include <cmath>

#include "core/hash.hpp"
#include "io/file.hpp"
#include "io/npy.hpp"
#include "manifest/kernel_reader.hpp"
#include "pipeline/job_checks.hpp"

namespace triroute {
namespace {

/// The file of median size among a few spread over the list, and their mean size.
std::pair<std::int64_t, double> typical_file(const FileList& files) {
  constexpr std::int64_t kSampled = 63;
  std::vector<std::int64_t> sample;
  double bytes = 0;
  for (std::int64_t i = 0; i < files.size(); i += divide_up(files.size(), kSampled))
    bytes += files.file_size(sample.emplace_back(i));
  std::ranges::stable_sort(sample, {}, [&](std::int64_t index) { return files.file_size(index); });
  return {sample[sample.size() / 2], bytes / sample.size()};
}

/// Nothing where it cannot be known beforehand. A file that cannot be read is left to fail as an item.
std::optional<TensorType> typical_type(const Job& job, const Operand& operand, std::span<const Job> jobs,
                                       bool failures_allowed) {
  if (const int producer = operand.producer(); producer >= 0) {
    const std::optional<Demand>& demand = jobs[producer].work.demand;
    return demand ? std::optional(demand->results[std::max(operand.output, 0)]) : std::nullopt;
  }
  const FileList* files = operand.source->files();
  if (files == nullptr || job.command() != nullptr || job.work.kind() == Kind::abstract) return operand.source->type();
  const std::int64_t typical = typical_file(*files).first;
  const bool is_kernel = job.work.kind() == Kind::kernel;
  if (is_kernel && is_raw_file(files->relative(typical)))
    return TensorType{DType::u8, {static_cast<std::int64_t>(files->file_size(typical))}};
  try {
    const Bytes content = read_file(files->path(typical));
    if (const auto* pixel = std::get_if<PixelWork>(&job.work.action)) return peek_pixel_input(*pixel, content);
    if (is_npy(content.view())) return read_npy_header(content.view(), content.size()).type;
  } catch (const Error&) {
    return std::nullopt;
  }
  if (failures_allowed) return std::nullopt;
  throw Invalid(R"({}: {} is not a .npy file; this job takes arrays, so pass images through a pixel job {})",
                operand.place, files->path(typical),
                is_kernel ? "first, and name a file of raw bytes .bin" : "that ends in \"tensor\"");
}

bool is_raw(const Operand& operand, std::span<const Job> jobs) {
  if (const int producer = operand.producer(); producer >= 0)
    return jobs[producer].output && is_raw_file(jobs[producer].output->pattern.text());
  const FileList* files = operand.source->files();
  return files != nullptr && is_raw_file(files->relative(typical_file(*files).first));
}

/// Unlike other work, it is checked as far as it can be even where some operands are not known.
void find_kernel_demand(Job& job, std::span<const Job> jobs, bool failures_allowed) {
  KernelRecipe recipe = *recipe_of(job.work);
  std::vector<TensorType> types;
  for (std::size_t i = 0; i < recipe.operands.size(); ++i) {
    const Operand& given = job.operands[i];
    kernel::Operand& operand = recipe.operands[i];
    operand.shared = given.shared;
    operand.raw = is_raw(given, jobs);
    operand.typical = typical_type(job, given, jobs, failures_allowed);
    if (operand.typical) types.push_back(*operand.typical);
  }
  if (types.size() == recipe.operands.size()) job.work.typical_input = std::move(types);
  try {
    job.work.demand = demand_of(recipe);
  } catch (const Error& error) {
    throw Invalid("{}.{}", job.place, error.what());
  }
  job.work.precision = precision_of(recipe);
  define_opened_kernel(job.work, std::move(recipe));
  check_result_types(job);
}

void find_demand(Job& job, std::span<const Job> jobs, bool failures_allowed) {
  std::vector<TensorType> types;
  for (const Operand& operand : job.operands) {
    const std::optional<TensorType> type = typical_type(job, operand, jobs, failures_allowed);
    if (!type) return;
    types.push_back(*type);
  }
  // Where items may differ, a misfit is that item's failure. An array's is reported now if it would sink the run
  // anyway.
  const bool all_alike = job.naming->files() == nullptr;
  const auto* pixel = std::get_if<PixelWork>(&job.work.action);
  const auto* infer = std::get_if<InferWork>(&job.work.action);
  try {
    if (pixel != nullptr) job.work.demand = demand_of(*pixel, types.front());
    if (infer != nullptr) job.work.demand = demand_of(*infer, types);
    if (const auto* matmul = std::get_if<MatmulWork>(&job.work.action)) {
      job.work.demand = demand_of(*matmul, types);
      job.work.precision = product_of(*matmul, types).precision;
    }
  } catch (const Failure& failure) {
    const bool certain = all_alike || (pixel == nullptr && !failures_allowed);
    if (failure.verdict() != Verdict::refused && certain)
      throw Invalid("{}: {}", job.operands.size() == 1 ? job.operands.front().place : job.place, failure.what());
    if (failure.verdict() != Verdict::refused) return;
  }
  job.work.typical_input = std::move(types);
  check_result_types(job);
}

/// The list becomes the precisions that routes may use, given the data's own; narrowing loosens the default tolerance.
void settle_precisions(Job& job) {
  const Precision own = job.work.precision;
  // Pixels, users' kernels and integer products come out the same in any precision.
  const bool is_fixed = job.work.kind() == Kind::pixel || job.work.kind() == Kind::kernel;
  if (job.precisions.empty() || is_fixed || own == Precision::i8) job.precisions = {own};
  if (job.auto_precision) std::erase_if(job.precisions, [&](Precision precision) { return precision < own; });
  job.tolerance.relative = job.stated_tolerance.value_or(job.precisions.back() > own ? 1e-2 : 1e-4);
}

/// Of all that an item's cost depends on, but not of their number: a larger batch may use a smaller one's costs.
std::uint64_t signature_of(const Job& job, std::span<const Job> jobs) {
  std::string facts = job.command() != nullptr ? job.command()->cwd : "";
  for (const TensorType& type : job.work.typical_input.value_or(std::vector<TensorType>())) facts += to_string(type);
  for (const Operand& operand : job.operands) {
    const FileList* files = operand.source->files();
    if (operand.producer() >= 0) {
      facts += job.work.typical_input ? " from" : to_hex(jobs[operand.producer()].signature);
    } else if (files != nullptr) {
      facts += fmt::format(" {} {}", static_cast<int>(format_of(files->relative(0))),
                           std::lround(2 * std::log2(typical_file(*files).second + 1)));
    } else {
      facts += fmt::format(" {}", operand.spec.index());
    }
    facts += operand.shared ? " shared" : "";
  }
  for (const auto& path : {job.output, job.expect})
    facts += path ? fmt::format(" {} {}", static_cast<int>(format_of(path->pattern.text())), path->per_item()) : " -";
  return quick_hash(fmt::format("{} {} {}", facts, job.verify == Verify::all, job.ranking.top_k), work_hash(job.work));
}

}  // namespace

void find_shape(Job& job, std::span<const Job> jobs, bool failures_allowed) {
  (job.work.kind() == Kind::kernel ? find_kernel_demand : find_demand)(job, jobs, failures_allowed);
  settle_precisions(job);
  job.signature = signature_of(job, jobs);
}

}  // namespace triroute
