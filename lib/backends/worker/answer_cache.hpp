// Workers' answers, kept on disk so that later runs need not start a worker to have them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "backends/worker/protocol.hpp"

namespace triroute::worker {

/// One answer, which holds while `fingerprint` stays the same. A file that is damaged or cannot be written costs time.
class CachedAnswer {
 public:
  /// `name` is a path below the cache folder.
  CachedAnswer(std::string_view name, std::string_view fingerprint);

  template <typename Answer>
  std::optional<Answer> recall() const {
    const std::optional<Bytes> content = read();
    return content ? std::optional(Decoder(*content).next<Answer>()) : std::nullopt;
  }

  template <typename Answer>
  void remember(const Answer& answer) const {
    std::string content;
    encode(answer, [&](std::size_t size) {
      content.resize(size);
      return reinterpret_cast<std::byte*>(content.data());
    });
    write(content);
  }

  void forget() const;

 private:
  std::optional<Bytes> read() const;
  void write(const std::string& content) const;

  std::string path_;  ///< empty where there is no cache
  std::uint64_t fingerprint_;
};

}  // namespace triroute::worker
