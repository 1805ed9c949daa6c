#pragma once

#include <string>
#include <string_view>

#include "core/keywords.hpp"

namespace triroute {

enum class SchemaKind { manifest, machine, fixture, report };
template <>
inline constexpr auto kKeywords<SchemaKind> = keywords("manifest", "machine", "fixture", "report");

/// A JSON Schema that refers to no other file.
std::string schema_text(SchemaKind kind);

/// A manifest that runs anywhere, with no files of its own.
std::string_view starter_manifest();

}  // namespace triroute
