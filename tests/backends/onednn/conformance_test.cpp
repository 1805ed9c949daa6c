// ONNX's own test cases, from the package libonnx-testdata.
#include "core/text.hpp"
#include "harness.hpp"
#include "support/catch.hpp"
#include "support/folders.hpp"
#include "work/onnx/operators/operators.hpp"

namespace triroute::testing {
namespace {

namespace fs = std::filesystem;

const fs::path kTestData = "/usr/share/libonnx-testdata/data";

/// As "Det (1 node: y): ..." does, or "input "x": ..." for a type that nothing takes.
bool names_its_cause(const std::string& message) {
  return message.find(" node: ") != std::string::npos || message.find(" nodes: ") != std::string::npos ||
         (message.find("\": ") != std::string::npos && message.find("not supported") != std::string::npos);
}

/// Whether the case ran. One that does not must be refused, and one that does must be right.
bool check_case(const fs::path& folder) {
  INFO(folder.filename().string());
  const Work work = work_for(folder / "model.onnx");
  const Support support = onednn().supports(work, Precision::f32, 1);
  Item item{.error = join(support.obstacles)};
  if (support.ok()) item = run(work, {read_tensors(folder / "test_data_set_0", "input")}).items[0];
  if (!item.ok()) {
    INFO(item.error);
    CHECK(names_its_cause(item.error));
    return false;
  }
  const std::vector<Tensor> expected = read_tensors(folder / "test_data_set_0", "output");
  REQUIRE(item.tensors.size() == expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i)
    CHECK_THAT(difference(item.tensors[i], expected[i]), Catch::Matchers::Equals(""));
  return true;
}

int count_passes(std::string_view suite) {
  int passes = 0;
  for (const auto& entry : fs::directory_iterator(kTestData / suite)) passes += check_case(entry.path()) ? 1 : 0;
  return passes;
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
