#pragma once

#include <cstdint>
#include <string>

#include "work/pattern.hpp"

namespace triroute {

enum class FileFormat { npy, npz, png, jpeg, jsonl, csv, other };

/// By the extension, ignoring case.
FileFormat format_of(std::string_view path);

/// `{index}`, `{stem}`, `{name}` or `{path}` for the item called `path`.
std::string describe_item(Placeholder placeholder, std::int64_t index, std::string_view path);

/// A job's `output` or `expect`: one file for each item, or one that joins them all.
struct ResultPath {
  Pattern pattern;
  std::string place;
  std::string folder;            ///< for `expect`: what a relative path starts from
  std::int64_t first_index = 0;  ///< in a shard: the `{index}` of its item 0

  bool per_item() const;
  bool per_tensor() const { return pattern.has(Placeholder::tensor); }
  std::string fill(std::int64_t index, std::string_view item_name, std::string_view tensor_name) const;
  /// Whether some item could have this path.
  bool could_name(const std::string& path) const;
};

}  // namespace triroute
