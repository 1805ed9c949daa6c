#include "backends/opencl/embedded.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace triroute::opencl {
namespace {

struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

constexpr EmbeddedFile kFiles[] = {
#include "embedded_files.inc"
};

}  // namespace

std::string embedded_source(std::initializer_list<std::string_view> names) {
  std::string source;
  for (const std::string_view name : names) {
    const auto* file = std::ranges::find(kFiles, name, &EmbeddedFile::name);
    if (file == std::end(kFiles)) throw Error("opencl/{} is not part of this build", name);
    source += fmt::format("#line 1 \"{}\"\n{}\n", name, file->text);
  }
  return source;
}

}  // namespace triroute::opencl
