#include "backends/opencl/program_cache.hpp"

#include <algorithm>
#include <filesystem>

#include "backends/worker/wire.hpp"
#include "core/hash.hpp"
#include "io/file.hpp"

namespace triroute::opencl {

static auto fields(worker::Wire, Parameter& v) { return std::tie(v.name, v.type, v.space, v.is_const); }
static auto fields(worker::Wire, CachedProgram& v) { return std::tie(v.binary, v.signatures); }

namespace {

namespace fs = std::filesystem;

/// To be changed with the fields above.
constexpr std::string_view kFormat = "1";

/// Drivers crash on damaged binaries, so an entry starts with this.
std::string checksum(std::string_view content, const std::string& key) {
  return to_hex(quick_hash(content, quick_hash(key)));
}
constexpr std::size_t kChecksumSize = 16;

}  // namespace

ProgramCache ProgramCache::of_user() {
  return ProgramCache(cache_folder().empty() ? "" : cache_folder() + "/programs");
}

std::string ProgramCache::path_of(const std::string& key) const {
  return fmt::format("{}/{}.{}", folder_, sha256_hex(key), kFormat);
}

std::optional<CachedProgram> ProgramCache::find(const std::string& key) const {
  if (!keeps()) return std::nullopt;
  const std::string path = path_of(key);
  try {
    const Bytes entry(read_text(path, capacity_));
    if (entry.size() < kChecksumSize) return std::nullopt;
    const Bytes content = entry.slice(kChecksumSize, entry.size() - kChecksumSize);
    if (!entry.view().starts_with(checksum(content.view(), key))) return std::nullopt;
    std::error_code ignored;
    fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
    return worker::Decoder(content).next<CachedProgram>();
  } catch (const Failure&) {
    return std::nullopt;
  }
}

void ProgramCache::keep(const std::string& key, const CachedProgram& program) const {
  if (!keeps()) return;
  std::string content;
  worker::encode(program, [&](std::size_t size) {
    content.resize(size);
    return reinterpret_cast<std::byte*>(content.data());
  });
  try {
    replace_file(path_of(key), checksum(content, key) + content);
    trim();
  } catch (const std::runtime_error&) {
    return;  // the next run compiles again
  }
}

void ProgramCache::trim() const {
  std::vector<std::tuple<fs::file_time_type, std::uint64_t, fs::path>> entries;
  std::error_code gone;  // another run may be trimming too
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    const std::uint64_t size = entry.file_size(gone);
    if (!gone) entries.emplace_back(entry.last_write_time(gone), size, entry.path());
  }
  std::ranges::sort(entries, std::greater());
  std::uint64_t total = 0;
  for (const auto& [used, size, path] : entries) {
    total += size;
    if (total > capacity_) fs::remove(path, gone);
  }
}

}  // namespace triroute::opencl
