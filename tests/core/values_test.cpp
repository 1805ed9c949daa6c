#include <random>

#include "core/error.hpp"
#include "core/parse.hpp"
#include "core/quantity.hpp"
#include "core/text.hpp"
#include "support/catch.hpp"

using namespace triroute;

TEST_CASE("quantities are read as people type them") {
  const auto seconds = [](std::string_view text) { return *convert(parse_quantity(text, Dimension::time), "s"); };
  CHECK(seconds("30 s") == 30);
  CHECK(seconds(" 1.5MIN ") == 90);
  CHECK(seconds("2 hours") == 7200);
  CHECK(seconds("250\u00a0ms") == Approx(0.25));
  CHECK(*convert(parse_quantity("0.5 kWh", Dimension::energy), "J") == Approx(1.8e6));
  CHECK(*convert(parse_quantity("2G", Dimension::size), "B") == 0x1p31);
  CHECK_FALSE(convert(parse_quantity("30 ticks", Dimension::time), "s"));
}

TEST_CASE("a quantity that could be misread is refused") {
  CHECK_THROWS_WITH(parse_quantity("30", Dimension::time), mentions("has no unit"));
  CHECK_THROWS_WITH(parse_quantity("1,500 ms", Dimension::time), mentions("ambiguous"));
  CHECK_THROWS_WITH(parse_quantity("5 m", Dimension::time), mentions("unknown unit"));
  CHECK_THROWS_WITH(parse_quantity("5 J", Dimension::time), mentions("unknown unit"));
  CHECK_THROWS_WITH(parse_quantity("2 MJ", Dimension::energy), mentions("milli or mega"));
  for (const char* text : {"-1 s", "inf s", "nan s", "s", ""})
    CHECK_THROWS_AS(parse_quantity(text, Dimension::time), Invalid);
}

TEST_CASE("a formatted limit reads back as no less than its value, and barely more") {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const double value = std::exp(std::uniform_real_distribution(-18.0, 12.0)(random));
    const double back = *convert(parse_quantity(format_limit(value, "s"), Dimension::time), "s");
    REQUIRE(back >= value * (1 - 1e-11));
    REQUIRE(back <= value * 1.011);
  }
  CHECK(format_quantity(0.041, "s") == "41 ms");
  CHECK(format_quantity(7.0625, "units") == "7.0625 units");
}

TEST_CASE("suggestions name the nearest word, or else list them") {
  const std::vector<std::string> known{"inputs", "output", "after"};
  CHECK(suggest("ouptut", known) == "did you mean \"output\"?");
  CHECK(suggest("INPUT", known) == "did you mean \"inputs\"?");
  CHECK(suggest("colour", known) == "use one of: inputs, output, after");
}

TEST_CASE("text that a terminal would obey, or that is not UTF-8, is spelled out") {
  CHECK(printable("caf\xC3\xA9 \x1b[2J\n") == "caf\xC3\xA9 \\x1b[2J\\x0a");
  CHECK(printable("\xC2\x9B") == "\\xc2\\x9b");
  CHECK(as_utf8("caf\xE9\n") == "caf\\xe9\n");
  CHECK(as_utf8("\xED\xA0\x80") == "\\xed\\xa0\\x80");
}

TEST_CASE("text is split at every separator, and a number has to be all of it") {
  CHECK(split_at("a,,b,", ',') == std::vector<std::string_view>{"a", "", "b", ""});
  CHECK(split_at("", ',').size() == 1);
  CHECK(parse_number<int>("-12") == -12);
  CHECK(parse_number<double>("2.5e1") == 25);
  for (const char* text : {"", "1x", " 1", "1.5", "4294967296"}) CHECK_FALSE(parse_number<int>(text));
}
