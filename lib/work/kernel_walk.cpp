#include "work/kernel_walk.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

namespace triroute::kernel {
namespace {

/// "300", or "\"n * 3\" is 300, which".
std::string subject(const Formula& formula, Number value) {
  const std::string shown = show_number(value);
  return formula.expression.text() == shown ? shown
                                            : fmt::format("\"{}\" is {}, which", formula.expression.text(), shown);
}

}  // namespace

class Walk::Rehearsal final : public Performer {
 public:
  explicit Rehearsal(const std::function<void(int)>& visit) : visit_(visit) {}

  void launch(int launch) override {
    launches += weight;
    visit_(launch);
  }
  void fill(int /*storage*/, std::span<const std::byte> /*element*/) override {}
  bool is_all_zero(int /*storage*/) override { return true; }

  /// How many passes to leave out after this one. Whole rounds of any swaps among six arrays, so that each array ends
  /// where it really will.
  std::int64_t skip_after(std::int64_t pass, std::int64_t count) {
    constexpr std::int64_t kRound = 60;
    constexpr std::int64_t kMostPasses = 1'000'000;
    if (++passes_ > kMostPasses) return count - pass - 1;
    return pass == kRound ? std::max<std::int64_t>(count - pass - 2, 0) / kRound * kRound : 0;
  }

  double launches = 0;
  double weight = 1;  ///< the passes that this one stands for

 private:
  const std::function<void(int)>& visit_;
  std::int64_t passes_ = 0;
};

Walk::Walk(const KernelRecipe& recipe, std::vector<std::optional<TensorType>> operands, std::int64_t index)
    : recipe_(recipe),
      index_(index),
      types_(std::move(operands)),
      storages_(recipe.arrays()),
      values_(recipe.variables.size(), NAN) {
  std::iota(storages_.begin(), storages_.end(), 0);
  for (std::size_t slot = 0; slot < values_.size(); ++slot) {
    if (recipe.variables[slot].source == Variable::Source::index) values_[slot] = index;
  }
  for (int array = 0; array < recipe.arrays(); ++array) {
    if (array == std::ssize(types_)) types_.push_back(type_of(recipe.buffers[array - recipe.operands.size()]));
    if (types_[array]) learn_shape(array);
  }
}

Walk Walk::typical(const KernelRecipe& recipe, std::int64_t index) {
  std::vector<std::optional<TensorType>> operands(recipe.operands.size());
  std::ranges::transform(recipe.operands, operands.begin(), &Operand::typical);
  return {recipe, std::move(operands), index};
}

std::optional<TensorType> Walk::type_of(const Buffer& buffer) const {
  const bool borrows = buffer.like && (!buffer.shape || !buffer.dtype);
  std::optional<TensorType> type = borrows ? types_[*buffer.like] : TensorType{DType::f32, {}};
  if (!type) return std::nullopt;
  type->dtype = buffer.dtype.value_or(type->dtype);
  if (!buffer.shape) return type;
  type->shape.clear();
  for (const Formula& formula : *buffer.shape) {
    const std::optional<std::int64_t> extent = whole(formula, formula.expression.is_constant() ? 1 : 0);
    if (!extent) return std::nullopt;
    type->shape.push_back(*extent);
  }
  try {
    element_count(type->shape);
  } catch (const Error& error) {
    fail(buffer.place, error.what());
  }
  return type;
}

void Walk::learn_shape(int array) {
  const Shape& shape = types_[array]->shape;
  for (std::size_t slot = 0; slot < values_.size(); ++slot) {
    const Variable& variable = recipe_.variables[slot];
    if (variable.array != array) continue;
    if (variable.source == Variable::Source::size) values_[slot] = element_count(shape);
    if (variable.source != Variable::Source::extent) continue;
    const std::string& name = recipe_.array_name(array);
    const std::int64_t axis = variable.axis + (variable.axis < 0 ? std::ssize(shape) : 0);
    if (axis < 0 || axis >= std::ssize(shape)) {
      throw Error("steps: {0}.shape[{1}] is used, but \"{0}\" has the shape {2}", name, variable.axis,
                  to_string(shape));
    }
    values_[slot] = shape[axis];
  }
}

void Walk::perform(Performer& performer) { take(recipe_.steps, performer); }

double Walk::rehearse(const std::function<void(int)>& visit) {
  Rehearsal rehearsal(visit);
  rehearsal_ = &rehearsal;
  take(recipe_.steps, rehearsal);
  rehearsal_ = nullptr;
  return rehearsal.launches;
}

void Walk::take(std::span<const Step> steps, Performer& performer) {
  for (const Step& step : steps) {
    if (const int* launch = std::get_if<int>(&step.action)) performer.launch(*launch);
    if (const auto* loop = std::get_if<Repeat>(&step.action)) repeat(*loop, performer);
    if (const auto* swap = std::get_if<Swap>(&step.action)) std::swap(storages_[swap->first], storages_[swap->second]);
    if (const auto* fill = std::get_if<Fill>(&step.action); fill != nullptr && types_[storages_[fill->array]]) {
      const DType dtype = types_[storages_[fill->array]]->dtype;
      std::array<std::byte, 8> element{};
      write(fill->value, dtype, element.data());
      performer.fill(storages_[fill->array], std::span(element).first(size_of(dtype)));
    }
  }
}

void Walk::repeat(const Repeat& loop, Performer& performer) {
  const std::optional<std::int64_t> count = whole(loop.count, 0);
  const int outer = std::exchange(counter_, loop.counter);
  const bool outer_is_mid_loop = is_mid_loop_;
  for (std::int64_t pass = 0; pass < count.value_or(1); ++pass) {
    is_mid_loop_ = !loop.flag && (outer_is_mid_loop || pass + 1 < count);
    values_[loop.counter] = count ? static_cast<Number>(pass) : NAN;
    const std::int64_t skipped =
        rehearsal_ != nullptr && !loop.flag ? rehearsal_->skip_after(pass, count.value_or(1)) : 0;
    if (skipped > 0) rehearsal_->weight *= skipped + 1;
    take(loop.steps, performer);
    if (skipped > 0) rehearsal_->weight /= skipped + 1;
    pass += skipped;
    if (loop.flag && performer.is_all_zero(storages_[*loop.flag])) break;
  }
  counter_ = outer;
  is_mid_loop_ = outer_is_mid_loop;
}

void Walk::fail(const std::string& place, const std::string& cause) const {
  const bool later_pass = counter_ >= 0 && values_[counter_] > 0;
  throw Error("{}: {}{}", place, later_pass ? fmt::format("at iteration {}, ", show_number(values_[counter_])) : "",
              cause);
}

std::optional<Number> Walk::evaluate(const Formula& formula, Expression::Division division) const {
  try {
    return formula.expression.evaluate(values_, division);
  } catch (const Error& error) {
    fail(formula.place, error.what());
  }
}

std::optional<std::int64_t> Walk::whole(const Formula& formula, std::int64_t least) const {
  constexpr Number kMost = 0x1p62L;
  const std::optional<Number> value = evaluate(formula, Expression::Division::truncating);
  if (!value) return std::nullopt;
  if (*value != std::floor(*value)) fail(formula.place, subject(formula, *value) + " is not a whole number");
  if (*value > kMost) fail(formula.place, subject(formula, *value) + " is too large");
  if (*value < least)
    fail(formula.place, fmt::format("{} is too small; the least allowed is {}", subject(formula, *value), least));
  return static_cast<std::int64_t>(*value);
}

std::optional<double> Walk::amount(const Formula& formula) const {
  const std::optional<Number> value = evaluate(formula, Expression::Division::exact);
  if (value && (*value < 0 || std::isinf(*value))) fail(formula.place, subject(formula, *value) + " is not an amount");
  return value;
}

void Walk::write(const Formula& formula, DType dtype, std::byte* target) const {
  const std::optional<Number> value =
      evaluate(formula, is_floating(dtype) ? Expression::Division::exact : Expression::Division::truncating);
  if (!value) return;
  visit_dtype(dtype, [&]<typename T>(T element) {
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      if (*value != std::floor(*value) || *value < Limits::min() || *value > Limits::max()) {
        fail(formula.place, fmt::format("{} does not fit {}, whose values are the whole numbers from {} to {}",
                                        subject(formula, *value), name_of(dtype), +Limits::min(), +Limits::max()));
      }
      element = static_cast<T>(*value);
    } else {
      element = static_cast<T>(static_cast<double>(*value));
      if (std::isinf(static_cast<double>(element)) && !std::isinf(*value))
        fail(formula.place, fmt::format("{} is too large for {}", subject(formula, *value), name_of(dtype)));
    }
    std::memcpy(target, &element, sizeof element);
  });
}

}  // namespace triroute::kernel
