#include "manifest/kernel_reader.hpp"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "manifest/kernel_steps.hpp"

namespace triroute {
namespace {

using Json = nlohmann::json;

std::string dumped(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// Splits at blanks that are not within quotes, and keeps the quotes.
std::vector<std::string> option_words(const Node& node) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char c : node.text()) {
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) quote = quote == 0 ? c : '\0';
    if (quote != 0 || !trim({&c, 1}).empty()) {
      words.back() += c;
    } else {
      words.emplace_back();
    }
  }
  if (quote != 0) node.fail("a quote is never closed");
  std::erase(words, "");
  return words;
}

void read_options(const Node& node, KernelRecipe& recipe) {
  std::vector<std::string> words;
  for (const Node& element : node.one_or_many()) std::ranges::move(option_words(element), std::back_inserter(words));
  std::vector<std::string> kept;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (!word->starts_with("-I")) {
      kept.push_back(*word);
      continue;
    }
    if (*word == "-I" && word + 1 == words.end()) node.fail("-I needs a folder");
    std::string folder = *word == "-I" ? *++word : word->substr(2);
    if (folder.front() == '"' || folder.front() == '\'') std::erase(folder, char{folder.front()});
    recipe.include_folders.push_back(std::filesystem::path(node.document().folder) / folder);
  }
  recipe.options = join(kept, " ");
}

/// In the order of the job's operands. `inputs` is one called "input", unless it only counts.
std::vector<kernel::Operand> read_kernel_operands(const Node& job) {
  std::vector<kernel::Operand> operands;
  if (const auto named = job.find("operands")) {
    for (const auto& member : named->members()) operands.push_back({member.first});
  } else if (const auto inputs = job.find("inputs")) {
    if (!inputs->is_object() || !inputs->find("count") || inputs->find("random")) operands.push_back({"input"});
  }
  return operands;
}

/// A manifest cannot have the key "opened".
void read_opened(const Json& opened, KernelRecipe& recipe) {
  recipe.text = opened["text"];
  recipe.hash = opened["hash"];
  for (kernel::Operand& operand : recipe.operands) {
    const Json& facts = opened["operands"][operand.name];
    operand.shared = facts["shared"];
    operand.raw = facts["raw"];
    if (facts.contains("shape")) operand.typical = {facts["dtype"].get<DType>(), facts["shape"].get<Shape>()};
  }
}

}  // namespace

void read_kernel_work(const Node& job, Work& work) {
  KernelRecipe recipe{.operands = read_kernel_operands(job)};
  for (const Node& source : job["source"].one_or_many()) recipe.sources.push_back(source.path());
  if (recipe.sources.empty()) job["source"].fail("the list is empty; name a file of OpenCL C");
  if (const auto options = job.find("options")) read_options(*options, recipe);

  const Vars vars = job.find("vars") ? job["vars"].json().get<Vars>() : job.document().vars;
  KernelStepReader reader(job, vars, recipe);
  if (const auto buffers = job.find("buffers")) {
    for (const auto& [name, buffer] : buffers->members()) reader.add_buffer(name, buffer);
  }
  recipe.steps = reader.steps(job["steps"]);
  if (recipe.launches.empty())
    job["steps"].fail(R"(no step runs a kernel; add one with "kernel", "global" and "args")");
  if (const auto results = job.find("result")) {
    for (const Node& result : results->one_or_many()) {
      if (std::ranges::count(recipe.results, reader.array(result)) > 0) result.fail("it is named twice; remove one");
      recipe.results.push_back(reader.array(result));
    }
  }
  if (const auto flops = job.find("flops")) recipe.flops = reader.formula(*flops);
  if (const auto bytes = job.find("bytes")) recipe.bytes = reader.formula(*bytes);
  if (const auto opened = job.find("opened")) read_opened(opened->json(), recipe);

  Json definition = Json::parse(work.definition);
  definition["vars"] = reader.used_vars();
  for (const kernel::Operand& operand : recipe.operands) definition["operands"][operand.name] = "";
  work.definition = dumped(definition);
  work.action = KernelWork{std::make_shared<KernelRecipe>(std::move(recipe))};
}

void define_opened_kernel(Work& work, KernelRecipe recipe) {
  Json definition = Json::parse(work.definition);
  Json pathless = definition;
  pathless.erase("source");
  pathless["options"] = recipe.options;
  recipe.hash = quick_hash(dumped(pathless), recipe.hash);

  Json& opened = definition["opened"] = {{"text", recipe.text}, {"hash", recipe.hash}};
  for (const kernel::Operand& operand : recipe.operands) {
    Json& facts = opened["operands"][operand.name] = {{"shared", operand.shared}, {"raw", operand.raw}};
    if (operand.typical) facts.update({{"dtype", operand.typical->dtype}, {"shape", operand.typical->shape}});
  }
  work.definition = dumped(definition);
  work.action = KernelWork{std::make_shared<KernelRecipe>(std::move(recipe))};
}

}  // namespace triroute
