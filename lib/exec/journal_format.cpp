#include "exec/journal_format.hpp"

#include <xxhash.h>

#include <algorithm>
#include <filesystem>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "io/file.hpp"

namespace triroute::exec {
namespace {

namespace fs = std::filesystem;

/// Change it with the layout below, or with any result that the same input gives.
constexpr std::uint64_t kVersion = 1;

struct Header {
  std::uint64_t size;
  std::uint64_t checksum;
};

void pack(Packer& packer, const JournalEntry& entry) {
  packer.value(entry.form);
  packer.value(entry.trust);
  packer.value(entry.index);
  packer.value(entry.key);
  packer.item(entry.item);
  packer.value<std::uint32_t>(entry.files.size());
  for (const StoredFile& file : entry.files) {
    packer.text(file.path);
    packer.value(file.hash);
    packer.type(file.row);
  }
}

JournalEntry unpack(Unpacker& from) {
  JournalEntry entry{from.value<JournalEntry::Form>(), from.value<JournalEntry::Trust>(), from.value<std::int64_t>(),
                     from.value<ItemKey>(), from.item()};
  for (auto count = from.value<std::uint32_t>(); count > 0; --count)
    entry.files.push_back({from.text(), from.value<std::uint64_t>(), from.type()});
  return entry;
}

}  // namespace

std::vector<Bytes> journal_record(std::uint64_t lineage, std::span<const JournalEntry> entries) {
  Packer body;
  body.value(lineage);
  body.value<std::uint64_t>(entries.size());
  for (const JournalEntry& entry : entries) pack(body, entry);
  std::vector<Bytes> parts = body.finish();
  Packer header;
  header.value(Header{total_size(parts), content_hash(parts) + kVersion});
  parts.insert(parts.begin(), header.finish().front());
  return parts;
}

JournalIndex::JournalIndex(Bytes file) : file_(std::move(file)) {
  try {
    for (std::size_t start = 0; start < file_.size();) start = read_record(start);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the journal ends at its first torn record.
  }
  for (auto& [lineage, found] : lineages_) {
    std::ranges::sort(found.places);
    std::ranges::sort(found.failed);
  }
}

std::size_t JournalIndex::read_record(std::size_t start) {
  Unpacker frame(file_, start);
  const auto header = frame.value<Header>();
  const Bytes body = frame.take(header.size);
  if (content_hash({&body, 1}) + kVersion != header.checksum) throw Error("a torn record");

  Unpacker from(file_.slice(0, frame.position()), start + sizeof header);
  Lineage& lineage = lineages_[from.value<std::uint64_t>()];
  auto count = from.value<std::uint64_t>();
  if (count == 0) lineage = {};
  for (; count > 0; --count) {
    const std::uint64_t place = from.position();
    if (const JournalEntry entry = unpack(from); entry.form == JournalEntry::Form::failed) {
      lineage.failed.push_back(entry.index);
    } else {
      lineage.places.emplace_back(entry.key, place);
    }
  }
  return frame.position();
}

std::uint64_t JournalIndex::find(std::uint64_t lineage, const ItemKey& key) const {
  const auto found = lineages_.find(lineage);
  if (found == lineages_.end()) return 0;
  const auto same = std::ranges::equal_range(found->second.places, key, {}, &std::pair<ItemKey, std::uint64_t>::first);
  return same.empty() ? 0 : same.back().second;
}

JournalEntry JournalIndex::entry(std::uint64_t place) const {
  Unpacker from(file_, place);
  return unpack(from);
}

std::int64_t JournalIndex::row_of(std::uint64_t lineage, std::int64_t index) const {
  const std::vector<std::int64_t>& failed = lineages_.at(lineage).failed;
  return index - (std::ranges::lower_bound(failed, index) - failed.begin());
}

std::uint64_t content_hash(std::span<const Bytes> parts) {
  if (parts.size() == 1) return quick_hash(parts.front().view());
  XXH3_state_t state;
  XXH3_64bits_reset(&state);
  for (const Bytes& part : parts) XXH3_64bits_update(&state, part.data(), part.size());
  return XXH3_64bits_digest(&state);
}

std::uint64_t content_hash(const std::string& path) {
  if (!fs::is_directory(path)) return quick_hash(read_file(path).view());
  std::uint64_t sum = 1;  // A sum does not depend on the order of the listing.
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    const std::uint64_t content =
        entry.is_symlink() ? quick_hash(fs::read_symlink(entry).native()) : content_hash(entry.path().native());
    sum += quick_hash(entry.path().filename().native(), content);
  }
  return sum;
}

}  // namespace triroute::exec
