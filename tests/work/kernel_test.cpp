#include <cmath>
#include <random>

#include "support/catch.hpp"
#include "work/kernel_walk.hpp"

using namespace triroute;
using enum Expression::Division;

namespace {

Expression parsed(const std::string& text) {
  return {text, [](const std::string& name) -> Expression::Meaning {
            if (name == "n") return 0;
            if (name == "itself") return "itself + 1";
            throw Error("unknown name");
          }};
}

std::optional<Number> value_of(const std::string& text, Expression::Division division, Number n = 100) {
  return parsed(text).evaluate({&n, 1}, division);
}

struct Counter final : kernel::Performer {
  void launch(int /*launch*/) override { ++launches; }
  void fill(int /*storage*/, std::span<const std::byte> /*element*/) override {}
  bool is_all_zero(int /*storage*/) override { return false; }
  double launches = 0;
};

}  // namespace

TEST_CASE("division truncates only where a whole number is wanted of whole numbers") {
  CHECK(value_of("(n + 15) / 16 * 16", truncating) == 112);
  CHECK(value_of("ceil(n / 16) * 16", truncating) == 112);
  CHECK(value_of("round_up(n, 16)", truncating) == 112);
  CHECK(value_of("n / 8.0", truncating) == 12.5);
  CHECK(value_of("n / 8", exact) == 12.5);
  CHECK(value_of("-n / 8", truncating) == -12);
  CHECK(value_of("-n // 8", exact) == -13);
}

TEST_CASE("operators bind as in Python, and 64-bit integers are exact") {
  CHECK(value_of("1 << 2 + 1", truncating) == 8);
  CHECK(value_of("-2 ** 2 + 2 ** 3 ** 2", truncating) == 508);
  CHECK(value_of("n - 10 - 1 >> 1", truncating) == 44);
  CHECK(value_of("0.1 + 0.2", exact) == 0.1 + 0.2);
  CHECK(show_number(*value_of("(1 << 64) - 3", truncating)) == "18446744073709551613");
}

TEST_CASE("an expression with no sure value gives none") {
  CHECK(!value_of("min(n, 4)", exact, NAN));
  for (const char* text : {"", "n +", "(n", "2 n", "itself", "sqrt(-n)", "n % 0", "n ** 40 % 7", "1e999", "min(1)"})
    CHECK_THROWS_AS(value_of(text, truncating), Error);
}

TEST_CASE("a rehearsal counts the launches and leaves the arrays as the whole walk does") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    KernelRecipe recipe{.operands = std::vector<kernel::Operand>(6), .launches = std::vector<kernel::Launch>(1)};
    const auto loop = [&](std::vector<kernel::Step> steps) {
      for (unsigned swaps = random() % 5; swaps > 0; --swaps)
        steps.push_back({kernel::Swap{static_cast<int>(random() % 6), static_cast<int>(random() % 6)}});
      recipe.variables.push_back({kernel::Variable::Source::counter});
      return kernel::Step{kernel::Repeat{.count = {parsed(std::to_string(random() % 300))},
                                         .counter = static_cast<int>(recipe.variables.size()) - 1,
                                         .steps = std::move(steps)}};
    };
    recipe.steps = {trial % 10 == 0 ? loop({loop({{0}})}) : loop({{0}})};

    kernel::Walk whole = kernel::Walk::typical(recipe, 0);
    kernel::Walk brief = whole;
    Counter counter;
    whole.perform(counter);
    CHECK(brief.rehearse([](int /*launch*/) {}) == counter.launches);
    for (int array = 0; array < 6; ++array) CHECK(brief.storage_of(array) == whole.storage_of(array));
  }
}
