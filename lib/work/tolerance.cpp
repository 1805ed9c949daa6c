#include "work/tolerance.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace triroute {
namespace {

std::string difference_in_levels(std::span<const std::uint8_t> found, std::span<const std::uint8_t> wanted) {
  const auto [here, there] = std::ranges::mismatch(found, wanted, [](int a, int b) { return std::abs(a - b) <= 1; });
  if (here == found.end()) return {};
  return fmt::format("element {} is {}, not within one level of {}", here - found.begin(), *here, *there);
}

struct Norms {
  long double error = 0;
  long double size = 0;
};

/// The usual case, in one quick pass. A value that is not finite leaves a sum that is not either.
Norms squared_norms(std::span<const float> found, std::span<const float> wanted) {
  constexpr std::size_t kSums = 8;
  std::array<double, kSums> errors{};
  std::array<double, kSums> sizes{};
  for (std::size_t block = 0; block < found.size(); block += kSums) {
    for (std::size_t i = 0; i < std::min(kSums, found.size() - block); ++i) {
      const double reference = wanted[block + i];
      errors[i] += (found[block + i] - reference) * (found[block + i] - reference);
      sizes[i] += reference * reference;
    }
  }
  return {std::accumulate(errors.begin(), errors.end(), 0.0), std::accumulate(sizes.begin(), sizes.end(), 0.0)};
}

/// Over the finite elements. Where the others disagree, `mismatch` says how.
Norms squared_norms(const Tensor& found, const Tensor& wanted, std::string& mismatch) {
  if (found.dtype == DType::f32 && wanted.dtype == DType::f32) {
    const Norms quick = squared_norms(found.elements<float>(), wanted.elements<float>());
    if (std::isfinite(quick.error + quick.size)) return quick;
  }
  const std::vector<double> ours = to_doubles(found);
  const std::vector<double> theirs = to_doubles(wanted);
  Norms norms;
  for (std::size_t i = 0; i < ours.size() && mismatch.empty(); ++i) {
    if (std::isfinite(ours[i]) && std::isfinite(theirs[i])) {
      // Squares of the largest doubles overflow, and infinity would keep any tolerance.
      const long double reference = theirs[i];
      norms.error += (ours[i] - reference) * (ours[i] - reference);
      norms.size += reference * reference;
    } else if (ours[i] != theirs[i] && !(std::isnan(ours[i]) && std::isnan(theirs[i]))) {
      mismatch = fmt::format("element {} is {}, not {}", i, ours[i], theirs[i]);
    }
  }
  return norms;
}

}  // namespace

std::vector<double> to_doubles(const Tensor& tensor) {
  return visit_dtype(tensor.dtype, [&]<typename T>(T /*element*/) {
    const std::span<const T> values = tensor.elements<T>();
    return std::vector<double>(values.begin(), values.end());
  });
}

bool is_finite(const Tensor& tensor) {
  if (tensor.dtype == DType::f32) {
    // Adding one to an exponent of all ones carries into the sign. With no early exit, the loop is vectorised.
    std::uint32_t carries = 0;
    for (const std::uint32_t bits : tensor.elements<std::uint32_t>()) carries |= (bits & 0x7F800000U) + 0x00800000U;
    return carries >> 31U == 0;
  }
  return visit_dtype(tensor.dtype, [&]<typename T>(T /*element*/) {
    return std::ranges::all_of(tensor.elements<T>(), [](T value) { return std::isfinite(static_cast<double>(value)); });
  });
}

std::string difference(const Tensor& found, const Tensor& wanted, const Tolerance& tolerance) {
  if (found.shape != wanted.shape)
    return fmt::format("its shape is {}, not {}", to_string(found.shape), to_string(wanted.shape));
  if (found.dtype == wanted.dtype && found.bytes.view() == wanted.bytes.view()) return {};
  if (tolerance.image && found.dtype == DType::u8 && wanted.dtype == DType::u8) {
    return difference_in_levels(found.elements<std::uint8_t>(), wanted.elements<std::uint8_t>());
  }
  std::string mismatch;
  const auto [error, size] = squared_norms(found, wanted, mismatch);
  if (!mismatch.empty()) return mismatch;
  const long double allowed =
      tolerance.relative * std::sqrt(size) + tolerance.absolute * std::sqrt(element_count(found.shape));
  if (std::sqrt(error) <= allowed) return {};
  return fmt::format("it is off by {:.3g}, where the tolerance allows {:.3g}", static_cast<double>(std::sqrt(error)),
                     static_cast<double>(allowed));
}

}  // namespace triroute
