#include "fuzz/targets.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <map>

#include "exec/journal_format.hpp"
#include "io/file.hpp"
#include "io/image.hpp"
#include "io/npy.hpp"
#include "io/temporary.hpp"
#include "manifest/machine.hpp"
#include "manifest/truth_table.hpp"
#include "work/expression.hpp"
#include "work/onnx/passes.hpp"
#include "work/onnx/translate.hpp"

namespace triroute::testing {
namespace {

void require(bool holds) {
  if (!holds) throw std::logic_error("a parser accepted something that it cannot have understood");
}

/// Hashing reads every element, so the sanitizer sees any that are missing.
void inspect(const Tensor& tensor) {
  require(tensor.bytes.size() == tensor.type().byte_size());
  exec::content_hash({&tensor.bytes, 1});
}

std::string saved(std::string_view name, const Bytes& content) {
  static const TemporaryFolder kFolder;
  std::string path = fmt::format("{}/{}", kFolder.path(), name);
  replace_file(path, content.view());
  return path;
}

void manifest(const Bytes& input) {
  const std::string path = saved("input.json", input);
  if (input.view().find("\"jobs\"") == std::string_view::npos) {
    read_machine(path, nullptr);
  } else {
    read_manifest(path, {});
  }
}

void expression(const Bytes& input) {
  const Expression parsed(std::string(input.view()), [&](const std::string& name) -> Expression::Meaning {
    if (name == "iteration") return 0;
    if (name == "n") return "iteration * 2";
    if (name == "itself") return std::string(input.view());
    throw Error("no such name");
  });
  for (const Number value : {Number{0}, Number{3}, Number{-1e19}, Number{NAN}}) {
    for (const auto division : {Expression::Division::exact, Expression::Division::truncating})
      show_number(parsed.evaluate({&value, 1}, division).value_or(0));
  }
}

void npy(const Bytes& input) { inspect(decode_npy(input)); }

void image(const Bytes& input) {
  constexpr std::array kChannels{1, 3, 4};
  ImageReader reader(input);
  inspect(reader.decode({.channels = kChannels[input.size() % kChannels.size()], .memory_limit = 1 << 22}));
}

void truth(const Bytes& input) { require(read_truth_table(input.view(), *count_source(3), 10).size() == 3); }

void onnx(const Bytes& input) {
  const std::shared_ptr<const Model> model = load_model("/nonexistent/model.onnx", input);
  nn::Translation translation = nn::translate_typical({.outputs = output_names(*model), .model = model}, std::nullopt);
  nn::explain(*model, translation.obstacles);
  if (!translation.graph) return;
  nn::demand_of(*translation.graph);
  nn::Graph graph = nn::batched(*translation.graph, 2).value_or(*translation.graph);
  nn::fuse(graph);
}

/// The input is read as it is, and again under a good checksum, which no mutation would find.
void journal(const Bytes& input) {
  const std::vector<Bytes> empty = exec::journal_record(0, {});
  const Bytes& head = empty.front();
  std::array<std::uint64_t, 2> header{};
  std::memcpy(header.data(), head.data(), sizeof header);
  header = {input.size(),
            header[1] - exec::content_hash(std::span(empty).subspan(1)) + exec::content_hash({&input, 1})};
  std::string record(reinterpret_cast<const char*>(header.data()), sizeof header);
  for (const Bytes& file : {input, Bytes(record.append(input.view()))}) {
    const exec::JournalIndex index(file);
    if (const std::uint64_t place = index.find(0, {})) std::ranges::for_each(index.entry(place).item.tensors, inspect);
  }
}

}  // namespace

void fuzz(std::string_view target, std::string_view input) {
  static const std::map<std::string_view, void (*)(const Bytes&)> kTargets{
      {"manifest", manifest}, {"expression", expression}, {"npy", npy}, {"image", image}, {"truth", truth},
      {"onnx", onnx},         {"journal", journal}};
  const Bytes exact = Bytes::allocate(input.size());
  input.copy(reinterpret_cast<char*>(exact.data()), input.size());
  try {
    kTargets.at(target)(exact);
  } catch (const Failure&) {
    return;
  }
}

}  // namespace triroute::testing
