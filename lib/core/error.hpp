#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace triroute {

/// How a run ended. The values are the exit codes.
enum class Verdict { pass = 0, fail = 1, invalid = 2, refused = 3, error = 4 };

/// A failure whose message is written for the user: the place, the cause and the likely fix.
class Failure : public std::runtime_error {
 public:
  Failure(Verdict verdict, const std::string& message) : std::runtime_error(message), verdict_(verdict) {}
  Verdict verdict() const { return verdict_; }

 private:
  Verdict verdict_;
};

template <Verdict kVerdict>
struct FailureOf : Failure {
  template <typename... Args>
  explicit FailureOf(fmt::format_string<Args...> format, Args&&... args)
      : Failure(kVerdict, fmt::format(format, std::forward<Args>(args)...)) {}
};

/// Bad usage, a bad manifest or a missing input.
using Invalid = FailureOf<Verdict::invalid>;
/// Work that is well formed but cannot be done here.
using Refusal = FailureOf<Verdict::refused>;
/// An item, a driver or the disk failed.
using Error = FailureOf<Verdict::error>;

/// The text for the current `errno`.
std::string errno_text();

}  // namespace triroute
