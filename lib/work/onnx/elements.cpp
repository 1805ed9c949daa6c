#include "work/onnx/elements.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "core/vector_clones.hpp"

namespace triroute::nn {
namespace {

constexpr std::int64_t kShortRow = 8;

/// The same elements, in the order of the first view, on as few axes as every layout allows.
std::vector<Layout> merge_axes(std::span<const View> views) {
  std::vector<Layout> merged(views.size(), Layout{{1}, {0}});
  for (const int axis : views[0].layout.order()) {
    const std::int64_t extent = views[0].shape()[axis];
    if (extent == 1) continue;
    bool continues = true;
    for (std::size_t i = 0; i < views.size(); ++i) {
      continues = continues && merged[i].strides.back() == views[i].layout.strides[axis] * extent;
    }
    for (std::size_t i = 0; i < views.size(); ++i) {
      if (!continues) {
        merged[i].shape.push_back(1);
        merged[i].strides.push_back(0);
      }
      merged[i].shape.back() *= extent;
      merged[i].strides.back() = views[i].layout.strides[axis];
    }
  }
  return merged;
}

/// The innermost axis, unless it is so short that starting each row would cost more than doing it.
std::size_t row_axis(const Shape& shape) {
  std::size_t axis = shape.size() - 1;
  while (axis > 0 && shape[axis] < kShortRow) --axis;
  return shape[axis] < kShortRow ? shape.size() - 1 : axis;
}

template <std::size_t kSize>
void copy_row(const Row* rows, std::int64_t count) {
  const Row to = rows[0];
  const Row from = rows[1];
  if (to.step == kSize && from.step == kSize) {
    std::memcpy(to.first, from.first, count * kSize);
    return;
  }
  if (to.step == kSize && from.step == 0 && std::count(from.first, from.first + kSize, std::byte{}) == kSize) {
    std::memset(to.first, 0, count * kSize);
    return;
  }
  for (std::int64_t i = 0; i < count; ++i) std::memcpy(to.first + i * to.step, from.first + i * from.step, kSize);
}

template <int kRuns>
void interleave_runs(const float* __restrict from, std::int64_t apart, std::int64_t count, float* __restrict to) {
  for (std::int64_t i = 0; i < count; ++i) {
    for (int run = 0; run < kRuns; ++run) to[i * kRuns + run] = from[run * apart + i];
  }
}

TRIROUTE_VECTOR_CLONES void interleave(const Row* rows, std::int64_t count, std::int64_t runs, std::int64_t apart) {
  auto* to = reinterpret_cast<float*>(rows[0].first);
  const auto* from = reinterpret_cast<const float*>(rows[1].first);
  if (runs == 2) return interleave_runs<2>(from, apart, count, to);
  if (runs == 3) return interleave_runs<3>(from, apart, count, to);
  interleave_runs<4>(from, apart, count, to);
}

template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    // C++ leaves a value out of range undefined. This gives what NumPy does on x86, where narrow integers wrap round.
    using Wide = std::conditional_t<sizeof(To) < 4 || std::is_same_v<To, std::int32_t>, std::int32_t, std::int64_t>;
    constexpr Wide kLeast = std::numeric_limits<Wide>::min();
    constexpr From kEnd = -static_cast<From>(kLeast);
    if (std::is_same_v<To, std::uint64_t> && value >= kEnd && value < 2 * kEnd) return static_cast<To>(value);
    return static_cast<To>(value >= -kEnd && value < kEnd ? static_cast<Wide>(value) : kLeast);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): i8 is a number
  }
}

}  // namespace

void for_each_row(std::span<const View> views, const std::function<void(const Row*, std::int64_t)>& visit) {
  if (element_count(views[0].shape()) == 0) return;
  std::vector<Layout> layouts = merge_axes(views);
  Shape outer = layouts[0].shape;
  const std::size_t inner = row_axis(outer);
  const std::int64_t count = std::exchange(outer[inner], 1);
  std::vector<Row> rows;
  for (std::size_t i = 0; i < views.size(); ++i) {
    for (std::int64_t& stride : layouts[i].strides) stride *= static_cast<std::int64_t>(size_of(views[i].dtype));
    rows.push_back({views[i].first(), layouts[i].strides[inner], views[i].dtype});
  }
  Shape position(outer.size());
  for (std::int64_t left = element_count(outer); left > 0; --left) {
    visit(rows.data(), count);
    for (std::size_t axis = outer.size(); axis-- > 0;) {
      if (outer[axis] == 1) continue;
      const bool wraps = ++position[axis] == outer[axis];
      const std::int64_t moves = wraps ? 1 - outer[axis] : 1;
      for (std::size_t i = 0; i < rows.size(); ++i) rows[i].first += moves * layouts[i].strides[axis];
      if (!wraps) break;
      position[axis] = 0;
    }
  }
}

bool interleaves(const Layout& from, const Layout& to) {
  const Axes order = to.order();
  if (order.size() < 2) return false;
  const int across = order.back();
  const int along = order[order.size() - 2];
  const std::int64_t runs = to.shape[across];
  return runs >= 2 && runs <= 4 && to.strides[across] == 1 && to.strides[along] == runs && from.strides[along] == 1 &&
         to.shape[along] >= kShortRow;
}

void copy(const View& from, const View& to) {
  if (to.dtype == DType::f32 && interleaves(from.layout, to.layout)) {
    const Slice first_run{to.layout.order().back()};
    return for_each_row(
        std::array{to.with(to.layout.sliced(first_run, 1)), from.with(from.layout.sliced(first_run, 1))},
        [&](const Row* rows, std::int64_t count) {
          interleave(rows, count, to.shape()[first_run.axis], from.layout.strides[first_run.axis]);
        });
  }
  const std::size_t size = size_of(to.dtype);
  for_each_row(std::array{to, from}, size == 1   ? copy_row<1>
                                     : size == 2 ? copy_row<2>
                                     : size == 4 ? copy_row<4>
                                                 : copy_row<8>);
}

template <typename Number>
void load(const Row& row, std::int64_t count, Number* numbers) {
  visit_dtype(row.dtype, [&]<typename Element>(Element) {
    const auto* elements = reinterpret_cast<const Element*>(row.first);
    const std::int64_t stride = row.step / static_cast<std::int64_t>(sizeof(Element));
    for (std::int64_t i = 0; i < count; ++i) numbers[i] = convert<Number>(elements[i * stride]);
  });
}

template <typename Number>
void store(const Number* numbers, std::int64_t count, const Row& row) {
  visit_dtype(row.dtype, [&]<typename Element>(Element) {
    auto* elements = reinterpret_cast<Element*>(row.first);
    const std::int64_t stride = row.step / static_cast<std::int64_t>(sizeof(Element));
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it cannot see that a map has filled the numbers.
    for (std::int64_t i = 0, end = count; i < end; ++i) elements[i * stride] = convert<Element>(numbers[i]);
  });
}

template void load(const Row&, std::int64_t, float*);
template void load(const Row&, std::int64_t, double*);
template void load(const Row&, std::int64_t, std::int64_t*);
template void load(const Row&, std::int64_t, std::uint64_t*);
template void store(const float*, std::int64_t, const Row&);
template void store(const double*, std::int64_t, const Row&);
template void store(const std::int64_t*, std::int64_t, const Row&);
template void store(const std::uint64_t*, std::int64_t, const Row&);

}  // namespace triroute::nn
