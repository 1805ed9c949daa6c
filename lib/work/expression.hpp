// Arithmetic that a manifest gives as text, such as "round_up(n, 64)" or "1 << iteration".
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace triroute {

/// Wide enough to hold every 64-bit integer and every double exactly.
using Number = long double;

/// Whole numbers in full, others as briefly as a double allows.
std::string show_number(Number number);

class Expression {
 public:
  /// What `/` does to two whole numbers. Inside `ceil`, `sqrt` and their like it is always exact.
  enum class Division { truncating, exact };
  /// A name stands for one of the values given to `evaluate`, or for more text. Throws Error for an unknown one.
  using Meaning = std::variant<int, std::string>;
  using Names = std::function<Meaning(const std::string& name)>;

  /// Throws Error.
  Expression(std::string text, const Names& names);

  /// Nothing where it uses a value that is NaN, which stands for one not known yet. Throws Error.
  std::optional<Number> evaluate(std::span<const Number> values, Division division) const;

  bool is_constant() const { return slots_.empty(); }
  const std::string& text() const { return text_; }

 private:
  class Parser;
  struct Operator;
  struct Term {
    const Operator* applies = nullptr;  ///< to the terms `left` and `right`
    int left = -1;
    int right = -1;
    int slot = -1;
    Number constant = 0;
    bool is_real = false;  ///< written with a point or an exponent, or made from such a number
  };

  Number value_of(int index, std::span<const Number> values, Division division) const;

  std::string text_;
  std::vector<Term> terms_;  ///< the last is the whole
  std::vector<int> slots_;
};

}  // namespace triroute
