#include "backends/openvino/worker/library.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace triroute::openvino {

ov::Core& core() {
  static ov::Core instance;
  return instance;
}

DType dtype_of(const ov::element::Type& type) {
  if (type == ov::element::boolean) return DType::boolean;
  // The others have the same names on both sides.
  if (const auto found = find_keyword(kKeywords<DType>, type.get_type_name())) return static_cast<DType>(*found);
  throw Error("the element type {} is not supported", type.get_type_name());
}

std::string gist_of(const std::exception& exception) {
  constexpr std::size_t kLongest = 600;
  std::vector<std::string> kept;
  for (std::string_view line : split_lines(exception.what())) {
    line = trim(line.starts_with("-- ") ? line.substr(3) : line);
    const bool is_place = line.starts_with("Exception from ") || line.starts_with("Check '");
    if (line == "Summary:") {
      kept.clear();
    } else if (!line.empty() && !is_place) {
      kept.emplace_back(line);
    }
  }
  return printable((kept.empty() ? std::string(trim(exception.what())) : join(kept, " ")).substr(0, kLongest));
}

}  // namespace triroute::openvino
