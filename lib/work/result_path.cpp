#include "work/result_path.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

#include "core/text.hpp"

namespace triroute {

FileFormat format_of(std::string_view path) {
  const std::size_t dot = path.rfind('.');
  if (dot == std::string_view::npos) return FileFormat::other;
  const std::string extension = lowercase(path.substr(dot + 1));
  const auto index =
      find_keyword(keywords("npy", "npz", "png", "jpeg", "jsonl", "csv"), extension == "jpg" ? "jpeg" : extension);
  return index ? static_cast<FileFormat>(*index) : FileFormat::other;
}

std::string describe_item(Placeholder placeholder, std::int64_t index, std::string_view path) {
  if (placeholder == Placeholder::index) return std::to_string(index);
  if (placeholder == Placeholder::path) return std::string(path);
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const std::size_t dot = name.rfind('.');
  return std::string(placeholder == Placeholder::stem && dot > 0 ? name.substr(0, dot) : name);
}

bool ResultPath::per_item() const {
  return std::ranges::any_of(pattern.parts(), [](const Pattern::Part& part) {
    return std::holds_alternative<Placeholder>(part) && std::get<Placeholder>(part) != Placeholder::tensor;
  });
}

std::string ResultPath::fill(std::int64_t index, std::string_view item_name, std::string_view tensor_name) const {
  const std::string path = pattern.fill([&](Placeholder placeholder) {
    if (placeholder != Placeholder::tensor) return describe_item(placeholder, first_index + index, item_name);
    // Exporters name tensors like paths: "/head/Softmax_output_0".
    std::string name(tensor_name);
    std::ranges::replace(name, '/', '_');
    return name;
  });
  return folder.empty() ? path : (std::filesystem::path(folder) / path).native();
}

bool ResultPath::could_name(const std::string& path) const {
  std::string glob;
  for (const Pattern::Part& part : pattern.parts()) {
    if (const auto* literal = std::get_if<std::string>(&part)) {
      for (const char c : *literal) glob += c == '/' || c == '.' ? std::string{c} : std::string{'\\', c};
    } else {
      glob += '*';
    }
  }
  const int flags = FNM_LEADING_DIR | (pattern.has(Placeholder::path) ? 0 : FNM_PATHNAME);
  // A pattern may be written "./a//b", and a listing never is.
  return fnmatch(std::filesystem::path(glob).lexically_normal().c_str(), path.c_str(), flags) == 0;
}

}  // namespace triroute
