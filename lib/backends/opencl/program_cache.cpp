#include "backends/opencl/program_cache.hpp"

#include <algorithm>
#include <filesystem>

#include "backends/worker/answer_cache.hpp"
#include "core/hash.hpp"

namespace triroute::opencl {

static auto fields(worker::Wire, Parameter& v) { return std::tie(v.name, v.type, v.space, v.is_const); }
static auto fields(worker::Wire, CachedProgram& v) { return std::tie(v.binary, v.signatures, v.builds, v.answer); }

namespace {

namespace fs = std::filesystem;

/// To be changed with the fields above.
constexpr std::string_view kFormat = "2";

/// Drivers crash on damaged binaries, so an entry is sealed.
worker::CachedAnswer entry_for(const std::string& key, const std::string& folder) {
  return {fmt::format("{}.{}", sha256_hex(key), kFormat), key, folder};
}

}  // namespace

ProgramCache ProgramCache::of_user() {
  return ProgramCache(cache_folder().empty() ? "" : cache_folder() + "/programs");
}

std::optional<CachedProgram> ProgramCache::find(const std::string& key) const {
  const worker::CachedAnswer entry = entry_for(key, folder_);
  std::error_code absent;
  fs::last_write_time(entry.path(), fs::file_time_type::clock::now(), absent);
  return entry.recall<CachedProgram>();
}

void ProgramCache::keep(const std::string& key, const CachedProgram& program) const {
  entry_for(key, folder_).remember(program);
  trim();
}

void ProgramCache::trim() const {
  std::vector<std::tuple<fs::file_time_type, std::uint64_t, fs::path>> entries;
  std::error_code gone;  // another run may be trimming too
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, gone)) {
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
