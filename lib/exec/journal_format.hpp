// The journal's file: records, each with its length and a checksum, so that a torn one simply ends it.
#pragma once

#include <map>

#include "exec/item_keys.hpp"
#include "exec/packing.hpp"

namespace triroute::exec {

/// Bytes that lie elsewhere, and count only while they still have this hash.
struct StoredFile {
  std::string path;  ///< below results/, or below the journal's folder
  std::uint64_t hash = 0;
  TensorType row;  ///< where the file is a stacked array
};

struct JournalEntry {
  enum class Form : std::uint8_t {
    failed,     ///< it only says that a stacked array has no row for this item
    done,       ///< nothing wanted the result
    held,       ///< the result is `item`
    file,       ///< a command's result is the one file
    images,     ///< the files are its published form, which cannot be turned back into the result
    rows,       ///< each tensor is a row of one of the files
    additions,  ///< the files are those that a command made in `{results}`; its result has an entry of its own
  };
  /// `narrowed`: in a precision that a later failure would call into doubt.
  enum class Trust : std::uint8_t { plain, verified, narrowed };

  Form form = Form::failed;
  Trust trust = Trust::plain;
  std::int64_t index = 0;
  ItemKey key;
  Item item;
  std::vector<StoredFile> files;
};

/// With no entries, it voids all that came before under this lineage.
std::vector<Bytes> journal_record(std::uint64_t lineage, std::span<const JournalEntry> entries);

/// A journal as it was left, by this version or any other. What cannot be read is absent.
class JournalIndex {
 public:
  explicit JournalIndex(Bytes file);

  /// Where the latest entry for `key` lies, or 0.
  std::uint64_t find(std::uint64_t lineage, const ItemKey& key) const;
  JournalEntry entry(std::uint64_t place) const;
  /// The position in a stacked array of the item that had this index.
  std::int64_t row_of(std::uint64_t lineage, std::int64_t index) const;

 private:
  struct Lineage {
    std::vector<std::pair<ItemKey, std::uint64_t>> places;
    std::vector<std::int64_t> failed;
  };

  /// Returns where the next record starts. Throws Error.
  std::size_t read_record(std::size_t start);

  Bytes file_;
  std::map<std::uint64_t, Lineage> lineages_;
};

std::uint64_t content_hash(std::span<const Bytes> parts);
/// Of a file, the same as of its bytes; of a folder, of the names and content in it. Throws where it cannot be read.
std::uint64_t content_hash(const std::string& path);

}  // namespace triroute::exec
