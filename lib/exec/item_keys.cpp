#include "exec/item_keys.hpp"

#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <filesystem>

#include "core/hash.hpp"
#include "exec/journal.hpp"
#include "io/process.hpp"
#include "work/kernel.hpp"

namespace triroute::exec {
namespace {

namespace fs = std::filesystem;

/// Larger rows and programs are known by their file's size and times, since reading them again would cost too much.
constexpr std::size_t kLargestRead = 1 << 20;

std::uint64_t mix(std::uint64_t hash, std::uint64_t more) { return XXH3_64bits_withSeed(&more, sizeof more, hash); }

void fold(ItemKey& key, const void* data, std::size_t size) {
  const XXH128_hash_t part = XXH3_128bits(data, size);
  const std::array words{key.high, key.low, part.high64, part.low64};
  const XXH128_hash_t sum = XXH3_128bits(words.data(), sizeof words);
  key = {sum.high64, sum.low64};
}

void fold(ItemKey& key, std::uint64_t number) { fold(key, &number, sizeof number); }

FileList as_it_is_now(const std::string& path) {
  FileList file;
  if (struct stat status{}; stat(path.c_str(), &status) == 0) file.add(fs::absolute(path).native(), status);
  return file;
}

std::uint64_t file_identity(const std::string& path) {
  const FileList file = as_it_is_now(path);
  if (file.size() == 0) return 0;
  const bool by_content = file.file_size(0) <= kLargestRead && access(path.c_str(), R_OK) == 0;
  return by_content ? quick_hash(read_file(path).view()) : file.fingerprint(0);
}

/// Other files among a command's arguments may be its own log, which changes in every run.
bool is_program(const fs::path& path) {
  constexpr auto kScripts = keywords(".awk", ".bash", ".jar", ".jl", ".js", ".lua", ".mjs", ".php", ".pl", ".py", ".R",
                                     ".rb", ".sed", ".sh", ".ts");
  std::error_code absent;
  return fs::is_regular_file(path, absent) &&
         (access(path.c_str(), X_OK) == 0 || std::ranges::count(kScripts, path.extension().native()) > 0);
}

bool tells_index(const Job& job) {
  if (const KernelRecipe* recipe = recipe_of(job.work))
    return std::ranges::count(recipe->variables, kernel::Variable::Source::index, &kernel::Variable::source) > 0;
  const CommandWork* command = job.command();
  if (command == nullptr) return false;
  const bool told_name =
      command->names(Placeholder::name) || command->names(Placeholder::stem) || command->names(Placeholder::path);
  return command->names(Placeholder::index) || command->names(Placeholder::meta) ||
         (told_name && job.naming->files() == nullptr);
}

/// Of what shapes a job's files but not its results.
std::uint64_t presentation_of(const Job& job, std::uint64_t hash) {
  for (const std::string& label : job.ranking.labels) hash = quick_hash(label, hash);
  return quick_hash(job.header.value_or("\n"), mix(hash, job.ranking.top_k));
}

}  // namespace

ItemKeys::ItemKeys(std::span<const Job> jobs, std::uint64_t salt) {
  jobs_.reserve(jobs.size());
  std::uint64_t presentation = 0;
  for (const Job& job : jobs) {
    JobKeys made{.lineage = mix(salt, settings_of(job)), .by_index = tells_index(job), .first = job.naming->first()};
    if (job.results_are_batched()) made.batch = job.command()->batch;
    if (reaches_results(job)) made.lineage = mix(made.lineage, presentation);
    presentation = presentation_of(job, presentation);
    const auto add_root = [&](const Root* root) {
      if (std::ranges::count(made.roots, root) == 0) made.roots.push_back(root);
    };
    for (const int followed : job.after) made.lineage = mix(made.lineage, whole(followed));
    for (const Operand& operand : job.operands) {
      made.lineage = quick_hash(operand.name, mix(made.lineage, operand.output));
      const int producer = operand.producer();
      if (operand.shared) {
        made.lineage = mix(made.lineage, producer >= 0 ? whole(producer) : digest(root_of(operand)));
      } else if (producer >= 0) {
        made.lineage = mix(made.lineage, jobs_[producer].lineage);
        made.by_index = made.by_index || jobs_[producer].by_index;
        std::ranges::for_each(jobs_[producer].roots, add_root);
      } else {
        add_root(&root_of(operand));
      }
    }
    jobs_.push_back(std::move(made));
  }
}

/// Where the work ran is left out: placement does not change results.
std::uint64_t ItemKeys::settings_of(const Job& job) {
  std::uint64_t hash =
      quick_hash(fmt::format("{}\n{}\n{} {} {} {}", job.id(), job.output ? job.output->pattern.text() : "",
                             job.auto_precision, job.tolerance.relative, job.tolerance.absolute, name_of(job.verify)),
                 work_hash(job.work));
  for (const Precision precision : job.precisions) hash = quick_hash(name_of(precision), hash);
  if (const CommandWork* command = job.command()) hash = quick_hash(command->cwd, mix(hash, programs_of(*command)));
  if (const auto* infer = std::get_if<InferWork>(&job.work.action)) {
    for (const std::string& name : weight_files(*infer->model))
      hash = mix(hash, file_identity(fs::path(infer->model_path).replace_filename(name)));
  }
  return hash;
}

std::uint64_t ItemKeys::programs_of(const CommandWork& command) {
  std::string search_path = inherited_search_path();
  for (const auto& [name, value] : command.env) {
    if (name == "PATH") search_path = value.text();
  }
  std::uint64_t hash = 0;
  for (const Pattern& argument : command.argv) {
    const std::string word = argument.text();
    const bool first = &argument == command.argv.data();
    const auto [known, is_new] = programs_.try_emplace(command.cwd + '\0' + (first ? search_path : "") + '\0' + word);
    if (is_new) {
      const fs::path path = fs::path(command.cwd) / (first ? find_program(word, command.cwd, search_path) : word);
      if (is_program(path)) known->second = file_identity(path);
    }
    hash = mix(hash, known->second);
  }
  return hash;
}

const ItemKeys::Root& ItemKeys::root_of(const Operand& operand) {
  const auto [found, is_new] = roots_.try_emplace(operand.source.get());
  Root& root = found->second;
  if (!is_new) return root;
  root.source = operand.source.get();
  if (const auto type = root.source->type()) root.identity = quick_hash(to_string(*type));
  if (const auto* random = std::get_if<RandomSpec>(&operand.spec)) root.identity = mix(root.identity, random->seed);
  if (const auto* rows = std::get_if<RowsSpec>(&operand.spec)) {
    root.rows_file = as_it_is_now(rows->path);
    const std::size_t size = root.source->type().value_or(TensorType()).byte_size();
    if (size <= kLargestRead) root.row_size = size;
  }
  return root;
}

std::uint64_t ItemKeys::digest(const Root& root) {
  std::uint64_t hash = mix(root.identity, root.source->count());
  if (root.source->first() > 0) hash = mix(hash, root.source->first());
  const FileList& files = root.source->files() != nullptr ? *root.source->files() : root.rows_file;
  for (std::int64_t index = 0; index < files.size(); ++index) hash = mix(hash, files.fingerprint(index));
  return hash;
}

std::uint64_t ItemKeys::whole(int job) {
  JobKeys& keys = jobs_[job];
  if (keys.whole != 0) return keys.whole;
  keys.whole = keys.lineage;
  for (const Root* root : keys.roots) keys.whole = mix(keys.whole, digest(*root));
  return keys.whole;
}

std::size_t ItemKeys::bytes_read(int job) const {
  std::size_t bytes = 0;
  for (const Root* root : jobs_[job].roots) bytes += root->row_size;
  return bytes;
}

std::vector<ItemKey> ItemKeys::keys(int index, Range range) const {
  const JobKeys& job = jobs_[index];
  std::vector<ItemKey> keys(range.count, {job.lineage});
  for (const Root* root : job.roots) {
    if (root->row_size > 0) {
      if (!root->rows_file.changed().empty()) return {};
      const std::vector<Item> rows = root->source->read(range);
      for (std::int64_t i = 0; i < range.count; ++i) {
        keys[i].low ^= root->identity;
        fold(keys[i], rows[i].tensors.front().bytes.data(), root->row_size);
      }
      if (!root->rows_file.changed().empty()) return {};
      continue;
    }
    const FileList* files = root->source->files();
    const std::uint64_t common = root->rows_file.size() > 0 ? root->rows_file.fingerprint(0) : root->identity;
    for (std::int64_t i = 0; i < range.count; ++i)
      fold(keys[i], files != nullptr ? files->fingerprint(range.first + i)
                                     : mix(common, root->source->first() + range.first + i));
  }
  for (std::int64_t i = 0; job.by_index && i < range.count; ++i) fold(keys[i], job.first + range.first + i);
  for (std::int64_t first = 0; job.batch > 1 && first < range.count; first += job.batch) {
    const std::span batch = std::span(keys).subspan(first, std::min(job.batch, range.count - first));
    ItemKey together;
    fold(together, batch.data(), batch.size_bytes());
    for (std::size_t position = 0; position < batch.size(); ++position) fold(batch[position] = together, position);
  }
  return keys;
}

}  // namespace triroute::exec
