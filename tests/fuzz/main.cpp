// libFuzzer's entry. Without libFuzzer, the program replays the files that it is given.
#include <cstdint>
#include <cstdlib>
#include <span>

#include "fuzz/targets.hpp"
#include "io/file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const kTarget = std::getenv("TRIROUTE_FUZZ_TARGET");
  triroute::testing::fuzz(kTarget != nullptr ? kTarget : "", {reinterpret_cast<const char*>(data), size});
  return 0;
}

#ifndef TRIROUTE_LIBFUZZER
int main(int argc, char** argv) {
  for (const char* path : std::span(argv, argc).subspan(1)) {
    const std::string input = triroute::read_text(path);
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
  }
}
#endif
