#include "pipeline/open_jobs.hpp"

#include <algorithm>

#include <filesystem>
#include <future>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "io/file.hpp"

#include "manifest/ranking_files.hpp"
#include "manifest/values.hpp"
#include "pipeline/job_checks.hpp"
#include "pipeline/job_shape.hpp"
#include "work/kernel.hpp"
#include "work/kernel_source.hpp"

namespace triroute {
namespace {

class Opener {
 public:
  Opener(Manifest& manifest, WatchedFiles& files, std::vector<std::string>& warnings)
      : manifest_(manifest), jobs_(manifest.jobs), files_(files), warnings_(warnings) {}

  void open() {
    for (Job& job : jobs_) {
      for (Operand& operand : job.operands)
        operand.source = at_place(operand.place, [&] { return open_source(operand); });
      pair_operands(job);
      watch_other_files(job);
    }
    for (Job& job : jobs_) {
      job.result_names = {"result"};
      if (auto* infer = std::get_if<InferWork>(&job.work.action)) open_model(job, *infer);
      if (auto* kernel = std::get_if<KernelWork>(&job.work.action)) open_kernel(job, *kernel);
      for (Operand& operand : job.operands) resolve_output(job, operand);
      check_job(job, jobs_, warnings_);
      find_shape(job, jobs_, manifest_.targets.max_failed > 0);
      if (job.work.kind() == Kind::infer) read_ranking_files(job);
      watch_expected(job);
    }
    check_outputs_are_distinct(jobs_);
  }

 private:
  std::shared_ptr<const Source> open_source(const Operand& operand) {
    const SourceSpec& spec = operand.spec;
    if (const auto* from = std::get_if<FromSpec>(&spec)) return jobs_[from->job].naming;
    if (const auto* random = std::get_if<RandomSpec>(&spec)) return random_source(*random);
    if (const auto* count = std::get_if<CountSpec>(&spec)) return count_source(count->count);
    std::shared_ptr<const Source> source;
    if (const auto* rows = std::get_if<RowsSpec>(&spec)) {
      files_.add(rows->path);
      source = at_place(rows->path, [&] { return rows_source(rows->path); });
    } else {
      // Jobs that name the same files share one listing, which also lets them share stdin.
      const auto* globs = std::get_if<FilesSpec>(&spec);
      std::shared_ptr<const Source>& listed =
          listings_[globs != nullptr ? globs->patterns : std::vector<std::string>{"", std::get<ListSpec>(spec).path}];
      if (!listed)
        files_.add(listed =
                       file_source(globs != nullptr ? match(*globs, operand.place) : list(std::get<ListSpec>(spec))));
      source = listed;
    }
    if (source->count() > kMostItems)
      throw Invalid("{} is over the limit of {}; split the batch", counted(source->count(), "item"),
                    with_commas(kMostItems));
    return source;
  }

  FileList match(const FilesSpec& spec, const std::string& place) {
    Matches matches = match_files(spec.patterns, manifest_.folder, files_.guard());
    if (matches.near_misses > 0) {
      warnings_.push_back(fmt::format("{}: left out {} that would match but for letter case, such as {}", place,
                                      counted(matches.near_misses, "file"), matches.first_near_miss));
    }
    return std::move(matches.files);
  }

  FileList list(const ListSpec& spec) {
    if (spec.path == "-") return list_files("", std::filesystem::current_path(), files_.guard(), kMostItems);
    files_.add(spec.path);
    return at_place(spec.path, [&] { return list_files(spec.path, manifest_.folder, files_.guard(), kMostItems); });
  }

  void pair_operands(Job& job) {
    const Operand& longest = *std::ranges::max_element(job.operands, {}, [](const Operand& operand) {
      return std::pair(operand.source->count(), operand.source->files() != nullptr);
    });
    job.naming = longest.source;
    job.work.items = longest.source->count();
    for (Operand& operand : job.operands) {
      const std::int64_t count = operand.source->count();
      operand.shared = count < job.work.items;
      if (!operand.shared || count == 1) continue;
      throw Invalid(
          "{}: it has {}, but \"{}\" has {}; operands are paired item by item, so give them as many, or one to share",
          operand.place, counted(count, "item"), longest.name, with_commas(job.work.items));
    }
    if (auto* matmul = std::get_if<MatmulWork>(&job.work.action)) {
      matmul->shared_a = job.operands[0].shared;
      matmul->shared_b = job.operands[1].shared;
    }
    total_items_ += job.work.items;
    if (total_items_ > kMostItems)
      throw Invalid("{}: this takes the run over the limit of {}; split the batch", job.place,
                    counted(kMostItems, "item"));
  }

  void watch_other_files(const Job& job) {
    if (const auto* infer = std::get_if<InferWork>(&job.work.action))
      at_place(job.place + ".model", [&] { files_.add(infer->model_path); });
    for (const auto& file : {job.ranking.labels_file, job.ranking.truth_file}) {
      if (file) at_place(file->place, [&] { files_.add(file->value); });
    }
    if (job.expect) files_.guard()(job.expect->fill(0, job.naming->name(0), ""));
  }

  void open_model(Job& job, InferWork& infer) {
    if (const auto loaded = models_.find(infer.model_path); loaded != models_.end())
      std::tie(infer.sha256, infer.model) = loaded->second;
    load_infer_work(infer, job.place);
    for (const std::string& name : weight_files(*infer.model)) {
      at_place(job.place + ".model",
               [&] { files_.add(std::filesystem::path(infer.model_path).replace_filename(name)); });
    }
    models_[infer.model_path] = {infer.sha256, infer.model};
    job.result_names = infer.outputs;
    order_operands(job, input_names(*infer.model));
  }

  void open_kernel(Job& job, KernelWork& work) {
    auto recipe = std::make_shared<KernelRecipe>(*work.recipe);
    KernelSource source = at_place(job.place + ".source", [&] {
      return assemble_source(recipe->sources, recipe->include_folders, manifest_.folder,
                             [&](const std::string& path) { files_.add(path); });
    });
    recipe->text = std::move(source.text);
    recipe->hash = source.hash;
    job.result_names.clear();
    for (const int result : recipe->results) job.result_names.push_back(recipe->array_name(result));
    work.recipe = std::move(recipe);
  }

  /// Puts the operands in the order of the model's inputs.
  static void order_operands(Job& job, const std::vector<std::string>& inputs) {
    if (job.operands.front().name.empty()) {
      if (inputs.size() == 1) return;
      throw Invalid(R"({}: the model has {} ({}); give a source for each under "operands")", job.place,
                    counted(inputs.size(), "input"), join(inputs));
    }
    for (const Operand& operand : job.operands) {
      if (std::ranges::count(inputs, operand.name) > 0) continue;
      throw Invalid("{}: the model has no input \"{}\"; {}", operand.place, operand.name,
                    suggest(operand.name, inputs));
    }
    for (const std::string& input : inputs) {
      if (std::ranges::count(job.operands, input, &Operand::name) == 0)
        throw Invalid("{}.operands: the model's input \"{}\" has no source; add one", job.place, input);
    }
    std::ranges::sort(job.operands, {},
                      [&](const Operand& operand) { return std::ranges::find(inputs, operand.name); });
  }

  void resolve_output(const Job& job, Operand& operand) const {
    const auto* from = std::get_if<FromSpec>(&operand.spec);
    if (from == nullptr) return;
    const Job& producer = jobs_[from->job];
    const std::vector<std::string>& names = producer.result_names;
    if (names.empty()) throw Invalid(R"({}: "{}" yields nothing; give it a "result")", operand.place, producer.id());
    if (from->output.empty()) {
      if (names.size() == 1 || (job.command() != nullptr && operand.name.empty())) return;
      throw Invalid(R"({}: "{}" has {} ({}); pick one, as in "{}.{}")", operand.place, producer.id(),
                    counted(names.size(), "output"), join(names), producer.id(), names.front());
    }
    const auto name = std::ranges::find(names, from->output);
    if (name == names.end())
      throw Invalid(R"({}: "{}" has no output "{}"; {})", operand.place, producer.id(), from->output,
                    suggest(from->output, names));
    if (names.size() > 1) operand.output = static_cast<int>(name - names.begin());
  }

  void watch_expected(const Job& job) {
    if (!job.expect) return;
    const bool joined = job.joins_into(*job.expect);
    at_place(job.expect->place, [&] {
      for (std::int64_t index = 0; index < (joined ? 1 : job.work.items); ++index) {
        for (const std::string& tensor :
             std::span(job.result_names).first(job.expect->per_tensor() ? job.result_names.size() : 1)) {
          const std::string path = job.expect->fill(index, job.naming->name(index), tensor);
          files_.add(path);
          if (!joined || format_of(path) != FileFormat::npy) continue;
          const std::int64_t rows = at_place(path, [&] { return rows_source(path)->count(); });
          if (rows != job.work.items)
            throw Invalid("{} has {}, but the job has {}; give one row for each", path, counted(rows, "row"),
                          counted(job.work.items, "item"));
        }
      }
    });
  }

  Manifest& manifest_;
  std::vector<Job>& jobs_;
  WatchedFiles& files_;
  std::vector<std::string>& warnings_;
  std::map<std::vector<std::string>, std::shared_ptr<const Source>> listings_;
  std::map<std::string, std::pair<std::string, std::shared_ptr<const Model>>> models_;
  std::int64_t total_items_ = 0;
};

}  // namespace

void open_jobs(Manifest& manifest, WatchedFiles& files, std::vector<std::string>& warnings) {
  Opener(manifest, files, warnings).open();
}

void load_infer_work(InferWork& infer, const std::string& place) {
  const Bytes content = infer.model ? Bytes() : at_place(place, [&] { return read_file(infer.model_path); });
  const auto parse = [&] { infer.model = at_place(place, [&] { return load_model(infer.model_path, content); }); };
  if (!infer.model) {
    // Hashing takes as long as parsing, and has to come first only where there is a hash to check.
    std::future<std::string> hash = std::async(std::launch::async, sha256_hex, content.view());
    if (infer.expected_sha256.empty()) parse();
    infer.sha256 = hash.get();
  }
  if (!infer.expected_sha256.empty() && infer.expected_sha256 != infer.sha256) {
    throw Refusal(
        "{}: wrong model hash: {} has the sha256 {}, not {}; restore the model, or change \"sha256\" if it is meant to "
        "be this one",
        place, infer.model_path, infer.sha256, infer.expected_sha256);
  }
  if (!infer.model) parse();
  const std::vector<std::string> outputs = output_names(*infer.model);
  for (const std::string& output : infer.outputs) {
    if (std::ranges::count(outputs, output) == 0)
      throw Invalid("{}.outputs: the model has no output \"{}\"; {}", place, output, suggest(output, outputs));
  }
  if (infer.outputs.empty()) infer.outputs = outputs;
}

}  // namespace triroute
