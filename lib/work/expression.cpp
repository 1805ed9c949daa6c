#include "work/expression.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numbers>

#include "core/error.hpp"
#include "core/text.hpp"

namespace triroute {
namespace {

constexpr Number kBeyondExact = 0x1p64L;

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

Number divisor(Number number) {
  if (number == 0) throw Error("it divides by zero");
  return number;
}

}  // namespace

std::string show_number(Number number) {
  if (number != std::floor(number) || std::fabs(number) >= kBeyondExact)
    return fmt::format("{}", static_cast<double>(number));
  return fmt::format("{}{}", number < 0 ? "-" : "", static_cast<std::uint64_t>(std::fabs(number)));
}

struct Expression::Operator {
  enum class Type { as_operands, quotient, whole, real };  ///< the last two divide exactly within

  std::string_view name;
  int precedence;  ///< 0 for a function
  int operands;
  Type type;
  Number (*apply)(Number, Number);
};

class Expression::Parser {
 public:
  Parser(Expression& expression, const Names& names, std::string_view text, int depth)
      : expression_(expression), names_(names), rest_(text), depth_(depth) {}

  int whole_text() {
    const int term = operation(1);
    if (!trim(rest_).empty()) expected("an operator: + - * / // % << >> or **");
    return term;
  }

 private:
  using enum Operator::Type;
  static constexpr int kPower = 5;
  static constexpr Operator kNegation{"-", 4, 1, as_operands, [](Number a, Number) { return -a; }};
  /// A symbol comes before those that it starts with.
  static constexpr auto kOperators = std::to_array<Operator>({
      {"**", kPower, 2, as_operands, [](Number a, Number b) { return std::pow(a, b); }},
      {"//", 3, 2, as_operands, [](Number a, Number b) { return std::floor(a / divisor(b)); }},
      {"*", 3, 2, as_operands, [](Number a, Number b) { return a * b; }},
      {"/", 3, 2, quotient, [](Number a, Number b) { return a / divisor(b); }},
      {"%", 3, 2, as_operands, [](Number a, Number b) { return std::fmod(a, divisor(b)); }},
      {"+", 2, 2, as_operands, [](Number a, Number b) { return a + b; }},
      {"-", 2, 2, as_operands, [](Number a, Number b) { return a - b; }},
      {"<<", 1, 2, as_operands, [](Number a, Number b) { return a * std::exp2(b); }},
      {">>", 1, 2, as_operands, [](Number a, Number b) { return std::floor(a * std::exp2(-b)); }},
      {"min", 0, 2, as_operands, [](Number a, Number b) { return std::min(a, b); }},
      {"max", 0, 2, as_operands, [](Number a, Number b) { return std::max(a, b); }},
      {"abs", 0, 1, as_operands, [](Number a, Number) { return std::fabs(a); }},
      {"round_up", 0, 2, whole, [](Number a, Number b) { return std::ceil(a / divisor(b)) * b; }},
      {"ceil", 0, 1, whole, [](Number a, Number) { return std::ceil(a); }},
      {"floor", 0, 1, whole, [](Number a, Number) { return std::floor(a); }},
      {"sqrt", 0, 1, real, [](Number a, Number) { return std::sqrt(a); }},
      {"log2", 0, 1, real, [](Number a, Number) { return std::log2(a); }},
  });

  [[noreturn]] void expected(std::string_view what) const {
    throw Error("expected {}, {}", what, trim(rest_).empty() ? "at the end" : fmt::format("at \"{}\"", trim(rest_)));
  }

  bool take(std::string_view symbol) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  void require(std::string_view symbol) {
    if (!take(symbol)) expected(fmt::format("\"{}\"", symbol));
  }

  int add(const Term& term) {
    constexpr std::size_t kMostTerms = 1000;
    if (expression_.terms_.size() == kMostTerms) throw Error("it has over {} terms", kMostTerms);
    expression_.terms_.push_back(term);
    return static_cast<int>(expression_.terms_.size()) - 1;
  }

  int apply(const Operator& op, int left, int right) {
    const bool of_reals = expression_.terms_[left].is_real || (right >= 0 && expression_.terms_[right].is_real);
    return add(
        {.applies = &op, .left = left, .right = right, .is_real = op.type == real || (op.type != whole && of_reals)});
  }

  /// Terms joined by operators of this precedence or higher.
  int operation(int least) {
    constexpr int kDeepest = 64;
    if (++depth_ > kDeepest) throw Error("it is nested too deeply, or a variable is defined by itself");
    int left = take("-") ? apply(kNegation, operation(kNegation.precedence), -1) : primary();
    while (true) {
      rest_ = trim(rest_);
      const auto* op = std::ranges::find_if(kOperators, [&](const Operator& o) { return rest_.starts_with(o.name); });
      if (op == kOperators.end() || op->precedence < least) break;
      rest_.remove_prefix(op->name.size());
      left = apply(*op, left, operation(op->precedence + (op->precedence == kPower ? 0 : 1)));
    }
    --depth_;
    return left;
  }

  int primary() {
    if (take("(")) {
      const int inner = operation(1);
      require(")");
      return inner;
    }
    if (rest_.starts_with('{')) throw Error("{} is not among the \"vars\"", rest_.substr(0, rest_.find('}') + 1));
    if (rest_.empty() || (!is_name_character(rest_.front()) && rest_.front() != '.')) expected("a number or a name");
    if (std::isdigit(static_cast<unsigned char>(rest_.front())) != 0 || rest_.front() == '.') return number();
    const auto* end = std::ranges::find_if(rest_, [](char c) { return !is_name_character(c) && c != '.'; });
    const bool is_indexed = end != rest_.end() && *end == '[';
    const std::string name(
        rest_.substr(0, is_indexed ? std::min(rest_.find(']'), rest_.size()) + 1 : end - rest_.begin()));
    rest_.remove_prefix(name.size());
    return take("(") ? call(name) : variable(name);
  }

  int number() {
    const bool is_hex = take("0x");
    std::uint64_t integer = 0;
    double fraction = 0;
    const auto as_integer = std::from_chars(rest_.begin(), rest_.end(), integer, is_hex ? 16 : 10);
    const auto as_real = is_hex ? as_integer : std::from_chars(rest_.begin(), rest_.end(), fraction);
    if (as_real.ec != std::errc()) expected("a number within the range of f64");
    const bool is_real = as_integer.ec != std::errc() || as_real.ptr != as_integer.ptr;
    rest_.remove_prefix(as_real.ptr - rest_.begin());
    if (is_real && rest_.starts_with('f')) rest_.remove_prefix(1);
    return add({.constant = is_real ? static_cast<Number>(fraction) : integer, .is_real = is_real});
  }

  int call(const std::string& name) {
    const auto* function = std::ranges::find(kOperators, name, &Operator::name);
    if (function == kOperators.end()) {
      std::vector<std::string_view> known;
      for (const Operator& op : kOperators) {
        if (op.precedence == 0) known.push_back(op.name);
      }
      throw Error("unknown function \"{}\"; {}", name, suggest(name, known));
    }
    const int left = operation(1);
    if (function->operands == 2) require(",");
    const int right = function->operands == 2 ? operation(1) : -1;
    require(")");
    return apply(*function, left, right);
  }

  int variable(const std::string& name) {
    Meaning meaning;
    try {
      meaning = names_(name);
    } catch (const Error&) {
      if (name != "inf" && name != "pi") throw;
      return add({.constant = name == "pi" ? std::numbers::pi : HUGE_VAL, .is_real = true});
    }
    if (const auto* text = std::get_if<std::string>(&meaning))
      return Parser(expression_, names_, *text, depth_).whole_text();
    expression_.slots_.push_back(std::get<int>(meaning));
    return add({.slot = std::get<int>(meaning)});
  }

  Expression& expression_;
  const Names& names_;
  std::string_view rest_;
  int depth_;
};

Expression::Expression(std::string text, const Names& names) : text_(std::move(text)) {
  try {
    Parser(*this, names, text_, 0).whole_text();
  } catch (const Error& error) {
    throw Error("in \"{}\": {}", text_, error.what());
  }
}

std::optional<Number> Expression::evaluate(std::span<const Number> values, Division division) const {
  if (std::ranges::any_of(slots_, [&](int slot) { return std::isnan(values[slot]); })) return std::nullopt;
  try {
    return value_of(static_cast<int>(terms_.size()) - 1, values, division);
  } catch (const Error& error) {
    throw Error("in \"{}\": {}", text_, error.what());
  }
}

Number Expression::value_of(int index, std::span<const Number> values, Division division) const {
  const Term& term = terms_[index];
  if (term.applies == nullptr) return term.slot >= 0 ? values[term.slot] : term.constant;
  const Operator::Type type = term.applies->type;
  const Division within = type >= Operator::Type::whole ? Division::exact : division;
  const Number value = term.applies->apply(value_of(term.left, values, within),
                                           term.right >= 0 ? value_of(term.right, values, within) : 0);
  if (std::isnan(value)) throw Error("\"{}\" has no value here", term.applies->name);
  // Each step of real arithmetic is rounded as a host program's doubles would be.
  if (term.is_real) return static_cast<double>(value);
  if (division == Division::exact) return value;
  if (std::fabs(value) > kBeyondExact) throw Error("\"{}\" overflows 64 bits", term.applies->name);
  return type == Operator::Type::quotient ? std::trunc(value) : value;
}

}  // namespace triroute
