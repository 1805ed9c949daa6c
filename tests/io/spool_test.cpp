#include "io/spool.hpp"

#include <algorithm>
#include <random>

#include "support/catch.hpp"

namespace triroute {
namespace {

TEST_CASE("a spool gives back what a vector would, by index and sorted") {
  const int count = GENERATE(0, 1, 64, 1000, 30'000);
  std::mt19937 random(count);
  Spool spool;
  std::vector<std::string> records(count);
  for (std::string& record : records) {
    record.resize(random() % 300, 'x');
    for (char& byte : std::span(record).first(std::min<std::size_t>(record.size(), 3)))
      byte = static_cast<char>(random() % 4 * 85);
    spool.add(record);
  }
  REQUIRE(spool.size() == count);
  for (int look = 0; look < count / 10; ++look) {
    const int index = static_cast<int>(random() % count);
    REQUIRE(spool[index] == records[index]);
  }
  std::vector<std::string> sorted;
  spool.for_each_sorted([&](const std::string& record) { sorted.push_back(record); });
  std::ranges::sort(records);
  CHECK((sorted == records));
}

TEST_CASE("a spool too long to merge in one pass is sorted too") {
  constexpr int kCount = 9'000;
  const std::string padding(32'000, 'x');
  Spool spool;
  for (int i = 0; i < kCount; ++i) spool.add(std::to_string(kCount + 1000 + i * 7 % kCount) + padding);
  int next = kCount + 1000;
  spool.for_each_sorted([&](const std::string& record) { next += std::stoi(record) == next ? 1 : kCount * 2; });
  CHECK(next == 2 * kCount + 1000);
}

}  // namespace
}  // namespace triroute
