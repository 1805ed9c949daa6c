#include "backends/worker/answer_cache.hpp"

#include <unistd.h>

#include "core/hash.hpp"

namespace triroute::worker {
namespace {

constexpr std::size_t kSealSize = 16;
constexpr std::size_t kLargestCacheFile = std::size_t{256} << 20;

/// Differs where the content is damaged, and where it was made under another fingerprint.
std::string seal_of(std::string_view content, std::uint64_t fingerprint) {
  return to_hex(quick_hash(content, fingerprint));
}

}  // namespace

CachedAnswer::CachedAnswer(std::string_view name, std::string_view fingerprint, const std::string& folder)
    : path_(folder.empty() ? "" : fmt::format("{}/{}", folder, name)), fingerprint_(quick_hash(fingerprint)) {}

void CachedAnswer::forget() const { unlink(path_.c_str()); }

std::optional<Bytes> CachedAnswer::read() const {
  if (access(path_.c_str(), R_OK) != 0) return std::nullopt;
  try {
    const std::string file = read_text(path_, kLargestCacheFile);
    std::string content = file.substr(std::min(kSealSize, file.size()));
    if (!file.starts_with(seal_of(content, fingerprint_))) return std::nullopt;
    return Bytes(std::move(content));
  } catch (const Error&) {
    return std::nullopt;
  }
}

void CachedAnswer::write(const std::string& content) const {
  try {
    if (!path_.empty()) replace_file(path_, seal_of(content, fingerprint_) + content);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a cache that cannot be written only costs time
  }
}

}  // namespace triroute::worker
