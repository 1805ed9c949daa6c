// Compiled programs on disk. A cache that is missing, damaged or cannot be written only costs time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "backends/opencl/signature.hpp"

namespace triroute::opencl {

struct CachedProgram {
  std::string binary;
  Signatures signatures;
  std::size_t builds = 0;  ///< from source, while there was no binary
  std::string answer;      ///< in place of the rest, for `Unit::answer_of`
};

/// Safe to use from several threads and processes at once.
class ProgramCache {
 public:
  static constexpr std::uint64_t kDefaultCapacity = std::uint64_t{256} << 20;

  /// With no `folder`, it keeps nothing. Beyond `capacity` bytes, the entries that were used longest ago go.
  explicit ProgramCache(std::string folder, std::uint64_t capacity = kDefaultCapacity)
      : folder_(std::move(folder)), capacity_(capacity) {}

  /// Under $XDG_CACHE_HOME.
  static ProgramCache of_user();

  bool keeps() const { return !folder_.empty(); }

  /// `key` is any text that holds all that the binary depends on.
  std::optional<CachedProgram> find(const std::string& key) const;
  void keep(const std::string& key, const CachedProgram& program) const;

 private:
  void trim() const;

  std::string folder_;
  std::uint64_t capacity_;
};

}  // namespace triroute::opencl
