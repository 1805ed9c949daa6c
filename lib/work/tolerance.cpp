#include "work/tolerance.hpp"

#include <algorithm>
#include <cmath>

namespace triroute {
namespace {

std::string difference_in_levels(std::span<const std::uint8_t> found, std::span<const std::uint8_t> wanted) {
  const auto [here, there] = std::ranges::mismatch(found, wanted, [](int a, int b) { return std::abs(a - b) <= 1; });
  if (here == found.end()) return {};
  return fmt::format("element {} is {}, not within one level of {}", here - found.begin(), *here, *there);
}

}  // namespace

std::vector<double> to_doubles(const Tensor& tensor) {
  return visit_dtype(tensor.dtype, [&]<typename T>(T /*element*/) {
    const std::span<const T> values = tensor.elements<T>();
    return std::vector<double>(values.begin(), values.end());
  });
}

bool is_finite(const Tensor& tensor) {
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
  const std::vector<double> ours = to_doubles(found);
  const std::vector<double> theirs = to_doubles(wanted);
  // Squares of the largest doubles overflow, and infinity would keep any tolerance.
  long double error = 0;
  long double size = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (std::isfinite(ours[i]) && std::isfinite(theirs[i])) {
      const long double reference = theirs[i];
      error += (ours[i] - reference) * (ours[i] - reference);
      size += reference * reference;
    } else if (ours[i] != theirs[i] && !(std::isnan(ours[i]) && std::isnan(theirs[i]))) {
      return fmt::format("element {} is {}, not {}", i, ours[i], theirs[i]);
    }
  }
  const long double allowed = tolerance.relative * std::sqrt(size) + tolerance.absolute * std::sqrt(ours.size());
  if (std::sqrt(error) <= allowed) return {};
  return fmt::format("it is off by {:.3g}, where the tolerance allows {:.3g}", static_cast<double>(std::sqrt(error)),
                     static_cast<double>(allowed));
}

}  // namespace triroute
