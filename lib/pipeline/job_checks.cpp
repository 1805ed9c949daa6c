#include "pipeline/job_checks.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "core/text.hpp"
#include "exec/result_writer.hpp"
#include "io/process.hpp"
#include "io/spool.hpp"
#include "work/kernel.hpp"

namespace triroute {
namespace {

void check_sources(const Job& job, std::span<const Job> jobs) {
  const CommandWork* command = job.command();
  const KernelRecipe* recipe = recipe_of(job.work);
  const bool needs_data =
      job.work.kind() != Kind::abstract && (recipe == nullptr || !recipe->operands.empty()) &&
      (command == nullptr || command->names(Placeholder::input) || !job.operands.front().name.empty());
  for (const Operand& operand : job.operands) {
    const Job* producer = operand.producer() >= 0 ? &jobs[operand.producer()] : nullptr;
    if (needs_data && std::holds_alternative<CountSpec>(operand.spec)) {
      throw Invalid(R"({}: the job has no data to work on; give files, "rows", "from" or "random" as its "inputs")",
                    operand.place);
    }
    if (needs_data && producer != nullptr && producer->work.kind() == Kind::abstract) {
      throw Invalid(R"({}: "{}" is abstract, so it has no results; use "after" to wait for it)", operand.place,
                    producer->id());
    }
    if (producer != nullptr && producer->results_are_batched()) {
      throw Invalid(
          R"({}: "{}" gives one result for each batch, not each item; have it write the files listed in {{outputs}})",
          operand.place, producer->id());
    }
  }
}

void check_program(const Job& job, const CommandWork& command) {
  if (std::error_code missing; !std::filesystem::is_directory(command.cwd, missing))
    throw Invalid("{}.cwd: {} is not a folder; check the path", job.place, command.cwd);
  const Pattern& program = command.argv.front();
  const bool varies = std::ranges::any_of(
      program.parts(), [](const Pattern::Part& part) { return std::holds_alternative<Placeholder>(part); });
  const char* const path = std::getenv("PATH");
  if (varies || path == nullptr ||
      std::ranges::any_of(command.env, [](const auto& variable) { return variable.first == "PATH"; }))
    return;
  const std::string name = program.text();
  if (!find_program(name, command.cwd, path).empty()) return;
  const bool is_here = std::filesystem::is_regular_file(std::filesystem::path(command.cwd) / name);
  const bool is_path = name.find('/') != std::string::npos;
  throw Invalid("{}.argv[0]: cannot run \"{}\": {}", job.place, name,
                is_here && is_path ? "it is not executable; use chmod +x"
                : is_here          ? fmt::format("it is not on PATH; write \"./{}\"", name)
                : name.find(' ') != std::string::npos
                    ? "no such program; no shell splits it, so give each argument its own string"
                    : "no such program; install it, or check the name");
}

void check_format(const Job& job, const ResultPath& path, std::string_view sample) {
  const FileFormat format = format_of(sample);
  const bool holds_one = format == FileFormat::npy || format == FileFormat::png || format == FileFormat::jpeg;
  const bool is_image = format == FileFormat::png || format == FileFormat::jpeg;
  if (job.joins_into(path) && (is_image || format == FileFormat::npz)) {
    throw Invalid(
        "{}: {} would collide in this one file; put {{stem}} or {{index}} in its name, or stack them in a .npy",
        path.place, counted(job.work.items, "result"));
  }
  if (job.command() != nullptr) return;
  if (format == FileFormat::other) {
    throw Invalid("{}: \"{}\" has no extension that says how to write it; use .npy, .npz, .png, .jpg, .jsonl or .csv",
                  path.place, sample);
  }
  if (holds_one && job.result_names.size() > 1 && !path.per_tensor()) {
    const bool is_kernel = job.work.kind() == Kind::kernel;
    throw Invalid(R"({}: the {} has {} ({}); put {{tensor}} in the name for a file each, or choose one with "{}")",
                  path.place, is_kernel ? "job" : "model", counted(job.result_names.size(), "output"),
                  join(job.result_names), is_kernel ? "result" : "outputs");
  }
  if (is_image && job.work.kind() == Kind::pixel && !job.tolerance.image)
    throw Invalid("{}: a \"tensor\" is not an 8-bit image; write it as .npy", path.place);
  if (format == FileFormat::npz && !path.folder.empty())
    throw Invalid("{}: .npz is not compared; put {{tensor}} in the name of a .npy", path.place);
}

void check_result_path(const Job& job, const ResultPath& path) {
  if (job.result_names.empty())
    throw Invalid(R"({}: the job yields nothing; name an operand or a buffer as its "result")", path.place);
  if (path.per_item() && job.results_are_batched()) {
    throw Invalid(
        "{}: a batch gives one result, which cannot go in a file for each item; join them in one file, or have the "
        "command write the files listed in {{outputs}}",
        path.place);
  }
  if (job.header && format_of(path.pattern.text()) == FileFormat::npy)
    throw Invalid("{}: a .npy file cannot have a \"header\"; remove it", path.place);
  // Where the extension is the source's, it may differ from item to item.
  const bool extension_varies =
      path.per_item() && format_of(path.pattern.text()) == FileFormat::other && job.naming->files() != nullptr;
  for (std::int64_t index = 0; index < (extension_varies ? job.work.items : 1); ++index)
    check_format(job, path, path.fill(index, job.naming->name(index), "x"));
}

/// Calls `visit(job, index, path)` for each result. Numbered items cannot collide among themselves, so their first
/// thousands stand for the rest; any clash beyond those is still caught, as an error, when the file is created.
template <typename Visit>
void for_each_output(std::span<const Job> jobs, const Visit& visit) {
  constexpr std::int64_t kNumberedItemsChecked = 4096;
  for (const Job& job : jobs) {
    if (!job.output) continue;
    const std::int64_t count = !job.output->per_item()          ? 1
                               : job.naming->files() != nullptr ? job.work.items
                                                                : std::min(job.work.items, kNumberedItemsChecked);
    for (const exec::TensorSelection& selection : exec::tensor_selections(job, *job.output)) {
      for (std::int64_t index = 0; index < count; ++index) {
        std::string path = job.output->fill(index, job.naming->name(index), selection.name);
        const bool is_plain =
            !path.starts_with('.') && path.find("/.") == std::string::npos && path.find("//") == std::string::npos;
        visit(job, index, is_plain ? path : std::filesystem::path(path).lexically_normal().native());
      }
    }
  }
}

std::string owner(const Job& job, std::int64_t index) {
  return job.output->per_item() ? fmt::format("item {} of job \"{}\"", job.naming->name(index), job.id())
                                : fmt::format("job \"{}\"", job.id());
}

}  // namespace

void check_job(const Job& job, std::span<const Job> jobs, std::vector<std::string>& warnings) {
  check_sources(job, jobs);
  try {
    if (job.command() != nullptr) check_program(job, *job.command());
  } catch (const Invalid& missing) {
    const auto is_made = [](const Operand& operand) { return operand.producer() >= 0; };
    if (job.after.empty() && std::ranges::none_of(job.operands, is_made)) throw;
    // An earlier job may build a program or make a folder, as is usual, or install a program, as is not.
    const bool on_path = job.command()->argv.front().text().find('/') == std::string::npos;
    if (on_path && std::filesystem::is_directory(job.command()->cwd))
      warnings.push_back(fmt::format("{}, unless an earlier job provides it", missing.what()));
  }
  if (job.result_names.empty() && job.verify != Verify::none)
    throw Invalid(R"({}.verify: the job yields nothing to compare; name an operand or a buffer as its "result")",
                  job.place);
  if (job.output) check_result_path(job, *job.output);
  if (job.expect) check_result_path(job, *job.expect);
}

void check_result_types(const Job& job) {
  if (!job.work.demand || !job.output || job.work.kind() == Kind::pixel) return;
  const FileFormat format = format_of(job.output->pattern.text());
  for (const TensorType& type : job.work.demand->results) {
    if (type.dtype == DType::u8 || (format != FileFormat::png && format != FileFormat::jpeg)) continue;
    throw Invalid("{}: the job gives {}, which is not an 8-bit image; write it as .npy", job.output->place,
                  to_string(type));
  }
}

void check_outputs_are_distinct(std::span<const Job> jobs) {
  Spool claims;
  for_each_output(jobs, [&](const Job& job, std::int64_t index, const std::string& path) {
    if (path.starts_with("../") || path == ".." || path == ".") {
      throw Invalid("{}: for {}, \"{}\" escapes the results folder; use {{index}} in its place", job.output->place,
                    owner(job, index), path);
    }
    // The slash puts whatever lies under a path right after it.
    claims.add(fmt::format("{}/{}{:09}{:09}", path, '\0', &job - jobs.data(), index));
  });
  std::string last;
  claims.for_each_sorted([&](const std::string& claim) {
    const std::string_view taken = std::string_view(last).substr(0, last.find('\0'));
    if (!taken.empty() && claim.starts_with(taken)) {
      const auto job_in = [&](const std::string& text) -> const Job& {
        return jobs[std::stoi(text.substr(text.find('\0') + 1, 9))];
      };
      const auto owner_in = [&](const std::string& text) {
        return owner(job_in(text), std::stoi(text.substr(text.size() - 9)));
      };
      const std::string_view path = taken.substr(0, taken.size() - 1);
      if (claim[taken.size()] != '\0')
        throw Invalid("{}: outputs collide: {} would write \"{}\", which other results need as a folder; rename one",
                      job_in(last).output->place, owner_in(last), path);
      throw Invalid(
          "{}: outputs collide: {} and {} would both write \"{}\"; tell them apart, with {{path}} or {{index}} for "
          "items",
          job_in(claim).output->place, owner_in(last), owner_in(claim), path);
    }
    last = claim;
  });
}

}  // namespace triroute
