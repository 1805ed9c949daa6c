#include "backends/cublas/arrangement.hpp"

#include <algorithm>
#include <climits>

#include "core/quantity.hpp"
#include "core/range.hpp"
#include "work/matmul_elements.hpp"

namespace triroute::cublas {
namespace {

/// Tensor cores run at full speed only on lines that start on a multiple of this many bytes.
constexpr std::int64_t kAlignment = 16;
/// A grid's third extent.
constexpr std::int64_t kMostProductsALaunch = 65535;

std::int64_t rounded_up(std::int64_t value, std::int64_t multiple) { return divide_up(value, multiple) * multiple; }

/// Padding a short line would cost more than its alignment gains.
std::int64_t pitch_for(std::int64_t length, int element_size) {
  return length < kAlignment ? length : rounded_up(length, kAlignment / element_size);
}

/// `across` is a's rows or b's columns. cuBLAS multiplies bytes only where both factors' lines run along the depth.
Matrices factor(const Shape& batch, std::int64_t across, std::int64_t depth, bool along_depth, Precision precision) {
  const bool bytes = precision == Precision::i8;
  Matrices matrices{.count = element_count(batch),
                    .element_size = element_size(precision),
                    .along_depth = along_depth || bytes,
                    .turned = bytes && !along_depth};
  std::tie(matrices.lines, matrices.length) =
      matrices.along_depth ? std::pair(across, depth) : std::pair(depth, across);
  matrices.padded_lines = matrices.lines;
  matrices.pitch = bytes ? rounded_up(depth, kAlignment) : pitch_for(matrices.length, matrices.element_size);
  return matrices;
}

}  // namespace

std::size_t Arrangement::item_bytes() const {
  std::size_t bytes = result.bytes();
  for (const Matrices& matrices : factors) bytes += matrices.shared ? 0 : matrices.bytes();
  return bytes;
}

void Arrangement::require_room(std::uint64_t memory) const {
  const std::size_t bytes = factors[0].bytes() + factors[1].bytes() + result.bytes();
  if (bytes <= memory) return;
  throw Error("an item needs {} on the card, which has {}", format_quantity(bytes, "B"), format_quantity(memory, "B"));
}

Arrangement arrange(const Work& work, Precision route, std::vector<TensorType> types) {
  const auto& matmul = std::get<MatmulWork>(work.action);
  const Product product = product_of(matmul, types);
  if (std::max({product.rows, product.depth, product.columns}) > INT_MAX - kAlignment)
    throw Error("cuBLAS takes at most {} rows or columns", INT_MAX - kAlignment);
  Precision precision = arithmetic_for(work, route, product);
  // Products of f16 are exact in f32, so f16 data loses nothing by staying as it is.
  if (precision == Precision::f32 && types[0].dtype == DType::f16 && types[1].dtype == DType::f16)
    precision = Precision::f16;

  Matrices a = factor(product.batch_a, product.rows, product.depth, !product.transpose_a, precision);
  Matrices b = factor(product.batch_b, product.columns, product.depth, product.transpose_b, precision);
  a.shared = matmul.shared_a;
  b.shared = matmul.shared_b;
  Matrices result{element_count(product.batch), product.rows, product.columns, product.rows};
  result.element_size = precision == Precision::f64 ? 8 : 4;
  result.pitch = pitch_for(product.columns, result.element_size);
  if (precision == Precision::i8) result.pitch = b.padded_lines = rounded_up(product.columns, kAlignment);
  return {std::move(types), product, precision, {a, b}, result};
}

std::vector<Launch> launches_for(const Arrangement& arrangement, std::int64_t items) {
  const Product& product = arrangement.product;
  const std::int64_t each = arrangement.result.count;
  std::vector<Launch> launches;
  for (std::int64_t result = 0; result < items * each; ++result) {
    const auto matrix_of = [&](int side) {
      const Matrices& matrices = arrangement.factors[side];
      return (matrices.shared ? 0 : result / each * matrices.count) +
             broadcast_source(side == 0 ? product.batch_a : product.batch_b, product.batch, result % each);
    };
    const std::array matrices{matrix_of(0), matrix_of(1)};
    if (!launches.empty() && launches.back().count < kMostProductsALaunch) {
      Launch& last = launches.back();
      const auto step_of = [&](int side) {
        return matrices[side] - last.first[side] - (last.count - 1) * last.steps[side];
      };
      const std::array steps{step_of(0), step_of(1)};
      if (last.count == 1 ? steps[0] >= 0 && steps[1] >= 0 : steps == last.steps) {
        last.steps = steps;
        ++last.count;
        continue;
      }
    }
    launches.push_back({.first = matrices, .result = result});
  }
  return launches;
}

}  // namespace triroute::cublas
