// Drivers' answers, kept on disk so that later runs need not ask again.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "backends/worker/protocol.hpp"
#include "io/file.hpp"

namespace triroute::worker {

/// One answer, which holds while `fingerprint` stays the same. A file that is damaged or cannot be written costs time.
class CachedAnswer {
 public:
  /// `name` is a path below `folder`. With no folder, nothing is kept.
  CachedAnswer(std::string_view name, std::string_view fingerprint, const std::string& folder = cache_folder());

  const std::string& path() const { return path_; }

  template <typename Answer>
  std::optional<Answer> recall() const {
    const std::optional<Bytes> content = read();
    return content ? std::optional(Decoder(*content).next<Answer>()) : std::nullopt;
  }

  template <typename Answer>
  void remember(const Answer& answer) const {
    write(encoded(answer));
  }

  void forget() const;

 private:
  std::optional<Bytes> read() const;
  void write(const std::string& content) const;

  std::string path_;  ///< empty where there is no cache
  std::uint64_t fingerprint_;
};

}  // namespace triroute::worker
