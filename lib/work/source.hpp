// Where a job's items come from.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/range.hpp"
#include "io/file_list.hpp"
#include "work/item.hpp"

namespace triroute {

inline constexpr std::int64_t kMostItems = 100'000'000;

struct FilesSpec {
  std::vector<std::string> patterns;
};
struct ListSpec {
  std::string path;  ///< "-" is stdin
};
struct RowsSpec {
  std::string path;
};
struct FromSpec {
  int job = 0;
  std::string output;  ///< empty: all of them
};
struct RandomSpec {
  TensorType type;
  std::uint64_t seed = 0;
  std::int64_t count = 1;
};
struct CountSpec {
  std::int64_t count = 1;
};
using SourceSpec = std::variant<FilesSpec, ListSpec, RowsSpec, FromSpec, RandomSpec, CountSpec>;

/// Items that exist before the run. Safe to read from several threads.
class Source {
 public:
  virtual ~Source() = default;
  virtual std::int64_t count() const = 0;
  /// Files come as blobs, unread. Throws Error.
  virtual std::vector<Item> read(Range range) const = 0;
  /// The files, where each item is one.
  virtual const FileList* files() const { return nullptr; }
  /// The type, where every item is a tensor of the same one.
  virtual std::optional<TensorType> type() const { return std::nullopt; }
  /// The index that its first item has in the whole source, of which it may be a part.
  virtual std::int64_t first() const { return 0; }

  /// A file's path below the source's fixed prefix, or else the index.
  std::string name(std::int64_t index) const;
};

std::shared_ptr<const Source> file_source(FileList files);
/// Throws Error where the file is not an array with rows.
std::shared_ptr<const Source> rows_source(const std::string& path);
std::shared_ptr<const Source> random_source(const RandomSpec& spec);
std::shared_ptr<const Source> count_source(std::int64_t count);
/// Some of a source's items, counted from 0, under the names that they have in the whole.
std::shared_ptr<const Source> part_of(std::shared_ptr<const Source> whole, Range range);

}  // namespace triroute
