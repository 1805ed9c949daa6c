#include "manifest/work_reader.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "manifest/kernel_reader.hpp"
#include "manifest/pixel_reader.hpp"
#include "work/source.hpp"

namespace triroute {
namespace {

constexpr auto kCommandKeys = keywords("argv", "env", "cwd", "cores", "parallel", "batch", "uses", "check");
constexpr auto kInferKeys = keywords("model", "sha256", "outputs");
constexpr auto kMatmulKeys = keywords("transpose_a", "transpose_b");

constexpr std::array kOfOneItem{Placeholder::input, Placeholder::meta, Placeholder::stem, Placeholder::name,
                                Placeholder::path};
constexpr std::array kOfABatch{Placeholder::inputs, Placeholder::outputs};
constexpr std::array kInCommands{Placeholder::input, Placeholder::inputs, Placeholder::output, Placeholder::outputs,
                                 Placeholder::meta,  Placeholder::index,  Placeholder::stem,   Placeholder::name,
                                 Placeholder::path,  Placeholder::results};

void check_batch_placeholders(const Node& job, const CommandWork& command) {
  for (const Placeholder placeholder : kOfOneItem) {
    if (command.batch == 0 || !command.names(placeholder)) continue;
    job["argv"].fail(
        "{{{}}} means one item, but \"batch\" gives a process several; use {{inputs}}, a file that lists them",
        name_of(placeholder));
  }
  for (const Placeholder placeholder : kOfABatch) {
    if (command.batch > 0 || !command.names(placeholder)) continue;
    job["argv"].fail("{{{}}} lists a batch; add \"batch\": N, or drop the s for one item at a time",
                     name_of(placeholder));
  }
  if (command.names(Placeholder::output) && command.names(Placeholder::outputs)) {
    job["argv"].fail("use either {{output}}, one file for the batch, or {{outputs}}, a list with a file for each item");
  }
}

CommandWork read_command(const Node& job) {
  CommandWork command{.cwd = job.document().folder};
  const Node argv = job["argv"];
  if (argv.is_string()) argv.fail(R"(no shell splits this; write a list such as ["ls", "-l"], or ["sh", "-c", "..."])");
  for (const Node& argument : argv.elements()) command.argv.push_back(argument.pattern(kInCommands));
  if (command.argv.empty()) argv.fail("the list is empty; name a program, then its arguments");
  if (const auto env = job.find("env")) {
    for (const auto& [name, value] : env->members()) {
      if (name.empty() || name.find('=') != std::string::npos)
        value.fail("a variable's name cannot be empty or hold '='");
      command.env.emplace_back(name, value.pattern(kInCommands));
    }
  }
  if (const auto cwd = job.find("cwd")) command.cwd = cwd->path();
  if (const auto cores = job.find("cores")) command.cores = cores->integer(1, 1 << 20);
  if (const auto parallel = job.find("parallel")) command.parallel = parallel->integer(1, 1 << 20);
  if (const auto batch = job.find("batch")) command.batch = batch->integer(1, kMostItems);
  if (const auto check = job.find("check")) command.check = check->boolean();
  if (const auto uses = job.find("uses")) {
    command.uses = uses->choice(keywords("gpu", "npu")) == 0 ? DeviceClass::gpu : DeviceClass::npu;
  }
  check_batch_placeholders(job, command);
  return command;
}

InferWork read_infer(const Node& job) {
  InferWork infer{.model_path = job["model"].path()};
  if (const auto hash = job.find("sha256")) {
    infer.expected_sha256 = lowercase(trim(hash->text()));
    if (infer.expected_sha256.size() != 64 ||
        infer.expected_sha256.find_first_not_of("0123456789abcdef") != std::string::npos) {
      hash->fail("expected 64 hexadecimal digits; `sha256sum MODEL` prints them");
    }
  }
  if (const auto outputs = job.find("outputs")) {
    for (const Node& output : outputs->one_or_many()) {
      if (std::ranges::count(infer.outputs, output.text()) > 0) output.fail("this output is named twice; remove one");
      infer.outputs.push_back(output.text());
    }
  }
  return infer;
}

MatmulWork read_matmul(const Node& job) {
  const auto is_set = [&](std::string_view key) { return job.find(key) && job[key].boolean(); };
  return {.transpose_a = is_set("transpose_a"), .transpose_b = is_set("transpose_b")};
}

}  // namespace

std::span<const std::string_view> work_keys(Kind kind) {
  switch (kind) {
    case Kind::command:
      return kCommandKeys;
    case Kind::pixel:
      return kPixelKeys;
    case Kind::infer:
      return kInferKeys;
    case Kind::matmul:
      return kMatmulKeys;
    case Kind::kernel:
      return kKernelKeys;
    case Kind::abstract:
      break;
  }
  return {};
}

Work read_work(const Node& job) {
  const auto kind = job["kind"].keyword<Kind>();
  Work work{.action = AbstractWork{}};
  if (kind == Kind::command) work.action = read_command(job);
  if (kind == Kind::pixel) work.action = read_pixel_work(job);
  if (kind == Kind::infer) work.action = read_infer(job);
  if (kind == Kind::matmul) work.action = read_matmul(job);
  std::vector<std::string_view> keys{"kind"};
  keys.insert(keys.end(), work_keys(kind).begin(), work_keys(kind).end());
  work.definition = job.canonical(keys);
  if (kind == Kind::kernel) read_kernel_work(job, work);
  return work;
}

Work read_work(std::string_view definition) {
  const Document document = Document::parse(definition, "job", "/");
  return read_work(Node(document));
}

}  // namespace triroute
