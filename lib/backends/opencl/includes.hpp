#pragma once

#include <optional>
#include <string>

namespace triroute::opencl {

/// A digest of every file that `source` could include under `options`, directly or not; empty where it includes none.
/// Nothing where that cannot be told without compiling, as when a macro names the file.
std::optional<std::string> digest_of_includes(const std::string& source, const std::string& options);

}  // namespace triroute::opencl
