#include "io/ordered_file.hpp"

#include <algorithm>
#include <filesystem>
#include <random>

#include "support/catch.hpp"
#include "support/folders.hpp"

using namespace triroute;

TEST_CASE("ranges added in any order come out in input order, through memory or the disk") {
  const std::size_t memory_bound = GENERATE(0, 1 << 20);
  std::mt19937 random(7);
  std::vector<std::pair<Range, std::string>> pieces;
  std::string wanted = "head";
  for (std::int64_t first = 0; first < 500; first = pieces.back().first.end()) {
    const std::string text(random() % 40, static_cast<char>('a' + pieces.size() % 26));
    pieces.emplace_back(Range{first, 1 + static_cast<std::int64_t>(random() % 5)}, text);
    wanted += text;
  }
  std::ranges::shuffle(pieces, random);

  const testing::TempDir folder;
  OrderedFile file(folder / "joined", folder / "overflow", memory_bound);
  file.reserve_header(4);
  for (const auto& [range, text] : pieces) file.add(range, {Bytes(text)});
  file.write_header("head");
  CHECK(read_text(folder / "joined") == wanted);
  CHECK(std::filesystem::exists(folder / "overflow") == (memory_bound == 0));
}
