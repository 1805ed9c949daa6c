// ONNX's own test cases, from the package libonnx-testdata, on any back end.
#pragma once

#include <functional>

#include "core/text.hpp"
#include "harness.hpp"

namespace triroute::testing {

struct Route {
  std::function<Support(const Work&)> support;
  std::function<ChunkResult(const Work&, const Items&)> run;
};

/// As "Det (1 node: y): ..." does, or "input "x": ..." for a type that nothing takes.
inline bool names_its_cause(const std::string& message) {
  return message.find(" node: ") != std::string::npos || message.find(" nodes: ") != std::string::npos ||
         (message.find("\": ") != std::string::npos && message.find("not supported") != std::string::npos);
}

/// Whether the case ran. One that does not must be refused, and one that does must be right.
inline bool check_case(const std::filesystem::path& folder, const Route& route) {
  INFO(folder.filename().string());
  const Work work = work_for(folder / "model.onnx");
  const Support support = route.support(work);
  Item item{.error = join(support.obstacles)};
  if (support.ok()) item = route.run(work, {read_tensors(folder / "test_data_set_0", "input")}).items[0];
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

/// The answers that ONNX 1.17 stores for these are wrong: its products wrap round where they should saturate, and its
/// pool counts padding that is not there. ONNX Runtime does neither.
inline bool has_wrong_answer(const std::string& name) {
  return (name.starts_with("test_qlinearmatmul_") && name.find("_int8_") != std::string::npos) ||
         name == "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True";
}

inline int count_onnx_passes(std::string_view suite, const Route& route) {
  const std::filesystem::path data = "/usr/share/libonnx-testdata/data";
  int passes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(data / suite))
    passes += !has_wrong_answer(entry.path().filename()) && check_case(entry.path(), route) ? 1 : 0;
  return passes;
}

}  // namespace triroute::testing
