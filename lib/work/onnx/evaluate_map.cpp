#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/vector_clones.hpp"
#include "work/onnx/evaluate.hpp"

namespace triroute::nn {
namespace {

/// A stretch of operands and results, short enough to stay in the first-level cache.
template <typename T>
struct Tile {
  static constexpr std::int64_t kLength = 512;

  std::array<const T*, 3> operands{};
  T* results = nullptr;
  std::int64_t count = 0;

  template <typename Rule>
  void each(Rule rule) const {
    const auto [a, b, c] = operands;
    T* const out = results;
    for (std::int64_t i = 0, end = count; i < end; ++i) {
      if constexpr (std::is_invocable_v<Rule, T>) {
        out[i] = rule(a[i]);
      } else if constexpr (std::is_invocable_v<Rule, T, T>) {
        out[i] = rule(a[i], b[i]);
      } else {
        out[i] = rule(a[i], b[i], c[i]);
      }
    }
  }
};

template <typename T>
T with_sign_of_divisor(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

// clang-format off
template <std::floating_point T>
void apply_particular(const Map& map, const Tile<T>& tile) {
  constexpr T kHalf = 0.5, kRootHalf = std::numbers::sqrt2 / 2, kTanhScale = 0.7978845608028654, kCubic = 0.044715;
  const T alpha = map.alpha, beta = map.beta;
  const auto call = [&](T (*function)(T)) { tile.each(function); };
  switch (map.function) {
    using enum Function;
    case quantize:
      return tile.each([=](T x) { x = std::rint(x); x = x > alpha ? x : alpha; return x < beta ? x : beta; });
    case ceil: return tile.each([](T x) { return std::ceil(x); });
    case floor: return tile.each([](T x) { return std::floor(x); });
    case round: return tile.each([](T x) { return std::rint(x); });
    case sqrt: return tile.each([](T x) { return std::sqrt(x); });
    case exp: return call(std::exp);
    case log: return call(std::log);
    case erf: return call(std::erf);
    case sin: return call(std::sin);
    case cos: return call(std::cos);
    case tan: return call(std::tan);
    case asin: return call(std::asin);
    case acos: return call(std::acos);
    case atan: return call(std::atan);
    case sinh: return call(std::sinh);
    case cosh: return call(std::cosh);
    case tanh: return call(std::tanh);
    case asinh: return call(std::asinh);
    case acosh: return call(std::acosh);
    case atanh: return call(std::atanh);
    case is_nan: return tile.each([](T x) { return T(std::isnan(x)); });
    case relu: return tile.each([=](T x) { return x < 0 ? (alpha == 0 ? 0 : alpha * x) : x; });
    case elu: return tile.each([=](T x) { return x < 0 ? alpha * std::expm1(x) : x; });
    case clip: return tile.each([=](T x) { return std::min(std::max(x, alpha), beta); });
    case sigmoid: return tile.each([](T x) { return 1 / (1 + std::exp(-x)); });
    case softplus: return tile.each([](T x) { return std::max<T>(x, 0) + std::log1p(std::exp(-std::abs(x))); });
    case gelu: return tile.each([](T x) { return kHalf * x * (1 + std::erf(x * kRootHalf)); });
    case gelu_tanh:
      return tile.each([](T x) { return kHalf * x * (1 + std::tanh(kTanhScale * (x + kCubic * x * x * x))); });
    case swish: return tile.each([](T x) { return x / (1 + std::exp(-x)); });
    case hard_swish: return tile.each([](T x) { return x * std::min<T>(std::max<T>(x / 6 + kHalf, 0), 1); });
    case div: return tile.each([](T a, T b) { return a / b; });
    case pow: return tile.each([](T a, T b) { return std::pow(a, b); });
    case fmod: return tile.each([](T a, T b) { return std::fmod(a, b); });
    case mod: return tile.each([](T a, T b) { return with_sign_of_divisor(std::fmod(a, b), b); });
    default: throw Refusal("it is not defined for floating-point numbers");
  }
}

template <std::integral T>
void apply_particular(const Map& map, const Tile<T>& tile) {
  // The least integer divided by -1 traps, just as a division by zero does.
  static constexpr auto quotient = [](T a, T b) -> T {
    if (b == 0) throw division_by_zero();
    return std::is_signed_v<T> && b == T(-1) ? 0 - std::uint64_t(a) : a / b;
  };
  static constexpr auto remainder = [](T a, T b) -> T { return a - std::uint64_t(quotient(a, b)) * b; };
  switch (map.function) {
    using enum Function;
    case div: return tile.each(quotient);
    case fmod: return tile.each(remainder);
    case mod: return tile.each([](T a, T b) { return with_sign_of_divisor(remainder(a, b), b); });
    case bit_and: return tile.each([](T a, T b) { return a & b; });
    case bit_or: return tile.each([](T a, T b) { return a | b; });
    case bit_xor: return tile.each([](T a, T b) { return a ^ b; });
    case shift_left: return tile.each([](T a, T b) { return std::uint64_t(b) < 64 ? a << b : 0; });
    case shift_right: return tile.each([](T a, T b) { return std::uint64_t(b) < 64 ? a >> b : -T(a < T{}); });
    default: throw Refusal("it is not defined for integers");
  }
}

template <typename T>
void apply(const Map& map, const Tile<T>& tile) {
  switch (map.function) {
    using enum Function;
    case cast: return tile.each([](T x) { return x; });
    case abs: return tile.each([](T x) { return x <= 0 ? 0 - x : x; });
    case neg: return tile.each([](T x) { return -x; });
    case sign: return tile.each([](T x) { return x > 0 ? 1 : x < T{} ? T(-1) : x; });
    case add: return tile.each([](T a, T b) { return a + b; });
    case sub: return tile.each([](T a, T b) { return a - b; });
    case mul: return tile.each([](T a, T b) { return a * b; });
    case min: return tile.each([](T a, T b) { return a < b || is_missing(a) ? a : b; });
    case max: return tile.each([](T a, T b) { return a > b || is_missing(a) ? a : b; });
    case prelu: return tile.each([](T x, T slope) { return x < T{} ? x * slope : x; });
    case equal: return tile.each([](T a, T b) { return T(a == b); });
    case less: return tile.each([](T a, T b) { return T(a < b); });
    case where: return tile.each([](T condition, T a, T b) { return condition != 0 ? a : b; });
    default: return apply_particular(map, tile);
  }
}
// clang-format on

template <typename T>
bool is_plain(const Row& row) {
  constexpr DType kNative = std::is_same_v<T, float> ? DType::f32 : std::is_same_v<T, double> ? DType::f64 : DType::i64;
  return row.dtype == kNative && row.step == sizeof(T);
}

template <typename From, typename To>
To* convert_run(const From* __restrict from, std::int64_t count, To* __restrict to) {
  // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): it supposes a chain of no maps
  for (std::int64_t i = 0; i < count; ++i) to[i] = static_cast<To>(static_cast<std::int32_t>(from[i]));
  return to;
}

/// `count` numbers of `row`: where they lie if they are a plain run, and else in `buffer`.
template <typename T>
const T* fetch(const Row& row, std::int64_t count, T* buffer) {
  if (is_plain<T>(row)) return reinterpret_cast<const T*>(row.first);
  if (row.step == 1 && std::is_same_v<T, float>) {
    // Here, unlike in `load`, the loops are compiled for every width of vector.
    if (row.dtype == DType::i8) return convert_run(reinterpret_cast<const std::int8_t*>(row.first), count, buffer);
    return convert_run(reinterpret_cast<const std::uint8_t*>(row.first), count, buffer);
  }
  load(row, row.step == 0 ? 1 : count, buffer);
  if (row.step == 0) std::fill_n(buffer, count, T(*buffer));
  return buffer;
}

/// `rows` are the result's, then the operands'.
template <typename T>
void map_row(std::span<const Map> chain, const Row* rows, std::int64_t count) {
  alignas(64) T operands[3][Tile<T>::kLength];
  alignas(64) T results[2][Tile<T>::kLength];
  for (std::int64_t start = 0; start < count; start += Tile<T>::kLength) {
    const Row result = rows[0].from(start);
    const Row* next = rows + 1;
    Tile<T> tile{.results = results[0], .count = std::min(count - start, Tile<T>::kLength)};
    for (std::size_t step = 0; step < chain.size(); ++step) {
      tile.operands[0] = results[(step + 1) % 2];
      for (std::size_t i = step == 0 ? 0 : 1; i < arity(chain[step].function); ++i) {
        tile.operands[i] = fetch((next++)->from(start), tile.count, operands[i]);
      }
      const bool in_place = step + 1 == chain.size() && is_plain<T>(result);
      tile.results = in_place ? reinterpret_cast<T*>(result.first) : results[step % 2];
      apply(chain[step], tile);
    }
    if (std::is_same_v<T, float> && result.step == 1 && result.dtype != DType::boolean) {
      convert_run(tile.results, tile.count, reinterpret_cast<std::uint8_t*>(result.first));
    } else if (!is_plain<T>(result)) {
      store(tile.results, tile.count, result);
    }
  }
}

TRIROUTE_VECTOR_CLONES void map_float_row(std::span<const Map> chain, const Row* rows, std::int64_t count) {
  map_row<float>(chain, rows, count);
}

}  // namespace

void evaluate_maps(std::span<const Map> chain, std::span<const View> inputs, const View& output) {
  std::vector<View> views{output};
  for (const View& input : inputs) views.push_back(input.with(input.layout.expanded(output.shape())));
  const DType operand = inputs.back().dtype;
  const bool in_f32 = chain.size() > 1 || output.dtype == DType::f32 || operand == DType::f32 || operand == DType::f16;
  const auto map_one = in_f32                  ? map_float_row
                       : operand == DType::f64 ? map_row<double>
                       : operand == DType::u64 ? map_row<std::uint64_t>
                                               : map_row<std::int64_t>;
  for_each_row(views, [&](const Row* rows, std::int64_t count) { map_one(chain, rows, count); });
}

}  // namespace triroute::nn
