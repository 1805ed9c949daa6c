#include "io/console.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>

#include "core/text.hpp"

namespace triroute {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";
std::atomic<bool> progress_shown = false;

void put(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

}  // namespace

void print_out(std::string_view text) { put(stdout, printable(text, /*keep_newlines=*/true)); }

void print_data(std::string_view text) { put(stdout, text); }

void print_message(std::string_view text) {
  put(stderr, (progress_shown.exchange(false) ? kClearLine : "") + printable(text, /*keep_newlines=*/true) +
                  (text.ends_with('\n') ? "" : "\n"));
}

void print_progress(std::string_view text) {
  static const bool terminal = isatty(STDERR_FILENO) != 0;
  if (terminal && (progress_shown.exchange(!text.empty()) || !text.empty())) put(stderr, kClearLine + printable(text));
}

}  // namespace triroute
