#include "manifest/job_reader.hpp"

#include <algorithm>
#include <filesystem>

#include "core/text.hpp"
#include "manifest/values.hpp"
#include "manifest/work_reader.hpp"

namespace triroute {
namespace {

constexpr std::array kInResultPaths{Placeholder::index, Placeholder::stem, Placeholder::name, Placeholder::path,
                                    Placeholder::tensor};

std::int64_t read_count(const Node& node) { return node.integer(1, kMostItems); }

RandomSpec read_random(const Node& source) {
  const Node node = source["random"];
  node.allow_keys({"shape", "dtype", "seed"});
  RandomSpec spec{.type = {DType::f32, {}}};
  for (const Node& extent : node["shape"].one_or_many()) spec.type.shape.push_back(extent.integer(1, INT32_MAX));
  at_place(node["shape"].place(), [&] { return element_count(spec.type.shape); });
  if (const auto dtype = node.find("dtype")) spec.type.dtype = dtype->keyword<DType>();
  if (const auto seed = node.find("seed")) spec.seed = seed->integer(0, INT64_MAX);
  if (const auto count = source.find("count")) spec.count = read_count(*count);
  return spec;
}

/// Both a job's id and an output's name may hold dots, so the longest id wins.
FromSpec read_from(const Node& node, const JobIds& ids) {
  const std::string text = node.text();
  for (std::size_t end = text.size(); end != std::string::npos && end > 0; end = text.rfind('.', end - 1)) {
    if (const auto job = ids.find(text.substr(0, end))) return {*job, text.substr(std::min(end + 1, text.size()))};
  }
  return {ids.require(text.substr(0, text.find('.')), node.place()), {}};
}

SourceSpec read_source(const Node& node, const JobIds& ids) {
  if (node.is_number()) node.fail(R"(a number is not a source; write {{"count": {}}})", node.raw_text());
  if (!node.is_object()) {
    FilesSpec files;
    for (const Node& pattern : node.one_or_many()) {
      if (files.patterns.emplace_back(pattern.text()).empty())
        pattern.fail("the path is empty; write \".\" for the manifest's folder");
    }
    if (files.patterns.empty()) node.fail("the list is empty; name a file, a folder or a glob");
    return files;
  }
  node.allow_keys({"list", "rows", "from", "random", "count"});
  if (node.members().size() != (node.find("random") && node.find("count") ? 2 : 1)) {
    node.fail(R"(give exactly one of "list", "rows", "from", "count", or "random" with a "count")");
  }
  if (const auto list = node.find("list")) return ListSpec{list->text() == "-" ? "-" : list->path()};
  if (const auto rows = node.find("rows")) return RowsSpec{rows->path()};
  if (const auto from = node.find("from")) return read_from(*from, ids);
  if (node.find("random")) return read_random(node);
  return CountSpec{read_count(node["count"])};
}

std::vector<Operand> read_operands(const Node& job, const JobIds& ids) {
  const auto inputs = job.find("inputs");
  const auto operands = job.find("operands");
  const auto count = job.find("count");
  if (inputs && (operands || count))
    inputs->fail(R"(give either "inputs" or "{}", not both)", count ? "count" : "operands");
  if (inputs) return {{.place = inputs->place(), .spec = read_source(*inputs, ids)}};
  if (!operands) return {{.place = job.place(), .spec = CountSpec{count ? read_count(*count) : 1}}};
  std::vector<Operand> named;
  for (const auto& [name, source] : operands->members())
    named.push_back({name, source.place(), read_source(source, ids)});
  if (named.empty()) operands->fail("there are no operands; name a source for each, or leave the key out");
  return named;
}

ResultPath read_output(const Node& node) {
  ResultPath output{node.pattern(kInResultPaths), node.place()};
  const std::filesystem::path shown = output.pattern.text();
  if (shown.is_absolute() || std::ranges::count(shown, "..") > 0) {
    node.fail("\"{}\" escapes the results folder; give a path below it, and choose the folder with --out",
              shown.native());
  }
  if (!shown.has_filename() || shown.filename() == ".")
    node.fail("this names a folder; add a file name, such as {{stem}}.png");
  return output;
}

void read_precision(const Node& node, Job& job) {
  constexpr auto kWords = keywords("f64", "f32", "tf32", "bf16", "f16", "auto");
  for (const Node& entry : node.one_or_many()) {
    const std::string_view word = kWords[entry.choice(kWords)];
    if (word == "auto" && node.is_array()) entry.fail("\"auto\" stands alone, not in a list");
    job.auto_precision = word == "auto";
    job.precisions.push_back(parse_keyword<Precision>(word).value_or(Precision::f32));
  }
  if (job.precisions.empty()) node.fail("the list is empty; name a precision such as \"f32\", or leave the key out");
  if (job.auto_precision)
    job.precisions = {Precision::f64, Precision::f32, Precision::tf32, Precision::bf16, Precision::f16};
  std::ranges::sort(job.precisions);
  job.precisions.erase(std::ranges::unique(job.precisions).begin(), job.precisions.end());
}

void read_checking(const Node& node, Job& job) {
  if (const auto* pixel = std::get_if<PixelWork>(&job.work.action)) job.tolerance.image = yields_image(*pixel);
  if (job.work.kind() == Kind::kernel) job.verify = Verify::none;
  if (const auto precision = node.find("precision")) read_precision(*precision, job);
  if (const auto tolerance = node.find("tolerance")) job.stated_tolerance = tolerance->number(0);
  if (const auto atol = node.find("atol")) job.tolerance.absolute = atol->number(0);
  if (const auto expect = node.find("expect"))
    job.expect = {expect->pattern(kInResultPaths), expect->place(), node.document().folder};
  if (const auto verify = node.find("verify")) {
    job.verify = verify->keyword<Verify>();
    if (job.auto_precision && job.verify == Verify::none) {
      verify->fail(R"("precision": "auto" works by verifying; use "sample", or name the precisions that you trust)");
    }
    if (job.command() != nullptr && job.verify == Verify::all && !job.expect) {
      verify->fail(R"(a command is never run again to verify it; give known-good results in "expect")");
    }
  }
}

/// Reads "200 /s", "200 items/s" or "30 per min".
Placed<Quantity> read_throughput(const Node& node) {
  const std::string text = lowercase(node.text());
  const std::size_t per = std::min(text.find('/'), text.find("per "));
  if (per == std::string::npos) node.fail(R"(expected items in a unit of time, such as "200 /s", found "{}")", text);
  std::string_view count = trim(std::string_view(text).substr(0, per));
  for (const std::string_view word : {"items", "item"}) {
    if (count.ends_with(word)) count.remove_suffix(word.size());
  }
  const std::string_view unit = std::string_view(text).substr(per + (text[per] == '/' ? 1 : 4));
  return positive_quantity(fmt::format("{} {}", trim(count), trim(unit)), node.place(), Dimension::time);
}

JobTargets read_job_targets(const Node& node) {
  node.allow_keys({"throughput", "latency_p95", "energy_per_item"});
  const auto given = [&](std::string_view key) {
    const auto target = node.find(key);
    return target && lowercase(trim(target->text())) != "none" ? target : std::nullopt;
  };
  JobTargets targets;
  if (const auto rate = given("throughput")) targets.throughput = read_throughput(*rate);
  if (const auto latency = given("latency_p95"))
    targets.latency_p95 = positive_quantity(latency->text(), latency->place(), Dimension::time);
  if (const auto energy = given("energy_per_item"))
    targets.energy_per_item = positive_quantity(energy->text(), energy->place(), Dimension::energy);
  return targets;
}

Ranking read_ranking(const Node& node) {
  Ranking ranking;
  if (const auto top_k = node.find("top_k")) ranking.top_k = top_k->integer(1, INT32_MAX);
  if (const auto truth = node.find("truth")) ranking.truth_file = {truth->path(), truth->place()};
  if (const auto labels = node.find("labels")) {
    if (ranking.top_k == 0) labels->fail(R"(labels name the best classes; add "top_k")");
    ranking.labels_file = {labels->path(), labels->place()};
  }
  if (const auto least = node.find("min_accuracy")) {
    if (!ranking.truth_file)
      least->fail(R"(accuracy needs the right answers; add "truth", a CSV of file and class index)");
    ranking.min_accuracy = least->number(0, 1);
  }
  return ranking;
}

}  // namespace

JobIds::JobIds(std::span<const Node> jobs) : positions_(jobs.size()) {
  for (const Node& job : jobs) {
    const Node node = job["id"];
    const std::string& id = ids_.emplace_back(node.text());
    if (id.empty() || id == "*" || id.find('=') != std::string::npos)
      node.fail("an id cannot be empty, be \"*\" or hold '='");
    const auto [first, is_new] = positions_.try_emplace(id, positions_.size());
    if (!is_new) node.fail("the id \"{}\" is taken by jobs[{}]; give each job its own", id, first->second);
  }
}

JobIds::JobIds(std::span<const Job> jobs, std::span<const Job> more) : positions_(jobs.size() + more.size()) {
  for (const std::span<const Job> group : {jobs, more}) {
    for (const Job& job : group) positions_.try_emplace(ids_.emplace_back(job.id()), positions_.size());
  }
}

std::optional<int> JobIds::find(const std::string& id) const {
  const auto found = positions_.find(id);
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

int JobIds::require(const std::string& id, const std::string& place) const {
  if (const auto position = find(id)) return *position;
  throw Invalid("{}: unknown job \"{}\"; {}", place, id, suggest(id, ids_));
}

std::vector<std::string_view> job_keys(Kind kind) {
  std::vector<std::string_view> keys{"id",      "kind",    "after",    "devices", "fallback",
                                     "timeout", "retries", "estimate", "targets"};
  const auto add = [&](std::span<const std::string_view> more) { keys.insert(keys.end(), more.begin(), more.end()); };
  add(work_keys(kind));
  if (kind != Kind::matmul) add(keywords("inputs"));
  if (kind == Kind::abstract) add(keywords("count"));
  if (kind != Kind::abstract) add(keywords("output", "expect", "verify", "tolerance", "atol"));
  if (kind != Kind::command) add(keywords("precision"));
  if (kind == Kind::command) add(keywords("operands", "header"));
  if (kind == Kind::matmul || kind == Kind::kernel) add(keywords("operands"));
  if (kind == Kind::infer) add(keywords("operands", "top_k", "labels", "truth", "min_accuracy"));
  return keys;
}

Job read_job(const Node& node, const JobIds& ids) {
  if (!node.find("kind")) node.fail("the key \"kind\" is missing; {}", suggest("", kKeywords<Kind>));
  node.allow_keys({}, job_keys(node["kind"].keyword<Kind>()));
  Job job{.work = read_work(node),
          .place = node.place(),
          .operands = read_operands(node, ids),
          .ranking = read_ranking(node)};
  job.work.job = node["id"].text();
  if (job.work.kind() == Kind::matmul) {
    node["operands"].allow_keys({"a", "b", "c"});
    for (const char* required : {"a", "b"}) node["operands"][required];  // fails where it is missing
  }
  if (const auto after = node.find("after")) {
    for (const Node& id : after->one_or_many()) job.after.push_back(ids.require(id.text(), id.place()));
  }
  if (const auto devices = node.find("devices")) job.devices = read_selectors(*devices);
  if (const auto fallback = node.find("fallback")) job.fallback = read_selectors(*fallback);
  if (const auto output = node.find("output")) job.output = read_output(*output);
  if (const auto header = node.find("header")) {
    if (!job.output || job.output->per_item())
      header->fail(R"(a header tops one joined file; give an "output" with no {{placeholder}})");
    job.header = header->text();
  }
  if (const auto timeout = node.find("timeout"))
    job.timeout = positive_quantity(timeout->text(), timeout->place(), Dimension::time);
  if (const auto estimate = node.find("estimate"))
    job.estimate = {read_quantity(*estimate, Dimension::time), estimate->place()};
  if (const auto targets = node.find("targets")) job.targets = read_job_targets(*targets);
  if (const auto retries = node.find("retries")) job.retries = retries->integer(0, 100);
  read_checking(node, job);
  return job;
}

}  // namespace triroute
