#include "core/text.hpp"
#include "onnx_suite.hpp"
#include "support/catch.hpp"
#include "support/folders.hpp"
#include "work/onnx/operators/operators.hpp"

namespace triroute::testing {
namespace {

int count_passes(std::string_view suite) {
  return count_onnx_passes(suite, {[](const Work& work) { return onednn().supports(work, Precision::f32, 1); },
                                   [](const Work& work, const Items& items) { return run(work, items); }});
}

}  // namespace

TEST_CASE("each of ONNX's node tests is right, or is refused by name") { CHECK(count_passes("node") >= 700); }

TEST_CASE("so is each of its small models") {
  CHECK(count_passes("pytorch-converted") + count_passes("pytorch-operator") + count_passes("simple") >= 90);
}

TEST_CASE("the manual's table of operators is the code's") {
  std::string table = "| Family | Operators |\n|---|---|\n";
  for (const nn::OperatorFamily& family : nn::operator_families()) {
    std::vector<std::string> types;
    for (const nn::Operator& entry : family.operators) types.emplace_back(entry.type);
    table += fmt::format("| {} | {} |\n", family.title, join(types));
  }
  if (read_text(source_dir() / "docs/models.md").find(table + "\n") == std::string::npos) {
    FAIL("docs/models.md should hold this table:\n" << table);
  }
}

}  // namespace triroute::testing
