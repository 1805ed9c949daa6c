#pragma once

#include <string>
#include <string_view>

namespace triroute {

/// The manifest's JSON Schema.
std::string manifest_schema();

/// A manifest that runs anywhere, with no files of its own.
std::string_view starter_manifest();

}  // namespace triroute
