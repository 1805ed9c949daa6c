#include "work/onnx/evaluate.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/vector_clones.hpp"

namespace triroute::nn {
namespace {

/// A row-major array seen as (outer, length, inner), where `length` spans the axes from `first` to `last`.
class Lines {
 public:
  Lines(const View& view, int first, int last)
      : outer(extent_of(view.shape(), 0, first)),
        length(extent_of(view.shape(), first, last + 1)),
        inner(extent_of(view.shape(), last + 1, view.shape().size())),
        size_(static_cast<std::int64_t>(size_of(view.dtype))),
        row_{view.first(), inner * size_, view.dtype} {}

  std::int64_t count() const { return outer * inner; }
  Row operator[](std::int64_t line) const {
    return {row_.first + (line / inner * length * inner + line % inner) * size_, row_.step, row_.dtype};
  }

  std::int64_t outer, length, inner;

 private:
  std::int64_t size_;
  Row row_;
};

/// Calls `rewrite` on each line of numbers, and stores as many of them as the output's lines hold.
template <typename Rewrite>
void rewrite_lines(const View& input, const View& output, int first, int last, Rewrite rewrite) {
  const Lines from(input, first, last);
  const Lines to(output, first, last);
  visit_wide(input.dtype, [&]<typename Number>(Number) {
    std::vector<Number> numbers(std::max(from.length, to.length));
    for (std::int64_t line = 0; line < to.count(); ++line) {
      load(from[line], from.length, numbers.data());
      rewrite(numbers.data(), from.length);
      store(numbers.data(), to.length, to[line]);
    }
  });
}

/// In independent lanes, which vectorise.
template <typename Total, typename T, typename Combine>
Total fold(const T* begin, const T* end, Total start, Combine combine) {
  constexpr int kLanes = 16;
  Total lanes[kLanes];
  std::fill_n(lanes, kLanes, start);
  for (; end - begin >= kLanes; begin += kLanes) {
#pragma GCC unroll 1
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = combine(lanes[lane], Total(begin[lane]));
  }
  return std::accumulate(begin, end, std::accumulate(lanes, lanes + kLanes, start, combine), combine);
}

/// Sums and products of floats are kept in doubles.
template <typename T, typename Wide = std::conditional_t<std::is_floating_point_v<T>, double, T>>
Wide reduce(Reduce::Kind kind, const T* begin, const T* end) {
  switch (kind) {
    using enum Reduce::Kind;
    case sum:
    case mean:
      return fold(begin, end, Wide{0}, std::plus<Wide>()) / (kind == mean ? static_cast<Wide>(end - begin) : 1);
    case product:
      return fold(begin, end, Wide{1}, std::multiplies<Wide>());
    case min:
      return fold(begin, end, *begin, [](T a, T b) { return b < a || is_missing(b) ? b : a; });
    case max:
      return fold(begin, end, *begin, [](T a, T b) { return b > a || is_missing(b) ? b : a; });
    case arg_min:
      return std::min_element(begin, end) - begin;
    case arg_max:
      break;
  }
  return std::max_element(begin, end) - begin;
}

TRIROUTE_VECTOR_CLONES double reduce_floats(Reduce::Kind kind, const float* numbers, std::int64_t count) {
  return reduce(kind, numbers, numbers + count);
}

template <typename T>
void replace_by_order(T* numbers, std::int64_t count, bool descending) {
  const auto below = [](T a, T b) {
    return a < b || (!is_missing(a) && is_missing(b));
  };  // NaN is greatest, or there is no order
  std::vector<std::int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::int64_t left, std::int64_t right) {
    if (below(numbers[left], numbers[right])) return !descending;
    return below(numbers[right], numbers[left]) ? descending : left < right;
  });
  std::copy(order.begin(), order.end(), numbers);
}

std::int64_t checked_index(std::int64_t index, std::int64_t extent) {
  if (index < -extent || index >= extent) throw bad_index(index, extent);
  return index < 0 ? index + extent : index;
}

class Evaluator {
 public:
  Evaluator(std::span<const View> inputs, const View& output) : inputs_(inputs), output_(output) {}

  void operator()(const Map& map) const { evaluate_maps({&map, 1}, inputs_, output_); }

  void operator()(const Concat& concat) const {
    Slice place{.axis = concat.axis};
    for (const View& input : inputs_) {
      copy(input, output_.with(output_.layout.sliced(place, input.shape()[concat.axis])));
      place.start += input.shape()[concat.axis];
    }
  }

  void operator()(const Pad& pad) const {
    const auto fill = [&](const Layout& border) {
      copy({inputs_[1].first(), output_.dtype, {border.shape, Shape(border.shape.size())}}, output_.with(border));
    };
    Layout inside = output_.layout;
    for (const int axis : all_axes(pad.before.size())) {
      const std::int64_t end = pad.before[axis] + inputs_[0].shape()[axis];
      fill(inside.sliced({axis, 0}, pad.before[axis]));
      fill(inside.sliced({axis, end}, inside.shape[axis] - end));
      inside = inside.sliced({axis, pad.before[axis]}, inputs_[0].shape()[axis]);
    }
    copy(inputs_[0], output_.with(inside));
  }

  void operator()(const Gather& gather) const {
    const Lines data(inputs_[0], gather.axis, gather.axis);
    const std::span indices(reinterpret_cast<const std::int64_t*>(inputs_[1].first()),
                            element_count(inputs_[1].shape()));
    const std::size_t size = data.inner * size_of(output_.dtype);
    std::byte* next = output_.first();
    for (std::int64_t block = 0; block < data.outer; ++block) {
      const Row slices = data[block * data.inner];
      for (const std::int64_t index : indices) {
        std::memcpy(next, slices.from(checked_index(index, data.length)).first, size);
        next += size;
      }
    }
  }

  void operator()(const GatherElements& gather) const {
    const std::size_t size = size_of(output_.dtype);
    for_each_indexed(inputs_[0], gather.axis, output_,
                     [&](const Row& data, const Row& result) { std::memcpy(result.first, data.first, size); });
  }

  void operator()(const Scatter& scatter) const {
    copy(inputs_[0], output_);
    const std::size_t size = size_of(output_.dtype);
    for_each_indexed(output_, scatter.axis, inputs_[2], [&](const Row& target, const Row& update) {
      if (!scatter.combine) return void(std::memcpy(target.first, update.first, size));
      const std::array operands{View{target.first, target.dtype}, View{update.first, update.dtype}};
      evaluate_maps(std::array{Map{*scatter.combine}}, operands, operands[0]);
    });
  }

  void operator()(const Reduce& how) const {
    if (const Lines from(inputs_[0], how.first, how.last); from.inner == 1 && inputs_[0].dtype == DType::f32) {
      const Lines to(output_, how.first, how.last);
      for (std::int64_t line = 0; line < from.count(); ++line) {
        const double result = reduce_floats(how.kind, reinterpret_cast<const float*>(from[line].first), from.length);
        store(&result, 1, to[line]);
      }
      return;
    }
    rewrite_lines(inputs_[0], output_, how.first, how.last,
                  [&](auto* numbers, std::int64_t count) { *numbers = reduce(how.kind, numbers, numbers + count); });
  }

  void operator()(const RunningSum& sum) const {
    rewrite_lines(inputs_[0], output_, sum.axis, sum.axis,
                  [](auto* numbers, std::int64_t count) { std::partial_sum(numbers, numbers + count, numbers); });
  }

  void operator()(const Sort& sort) const {
    rewrite_lines(inputs_[0], output_, sort.axis, sort.axis,
                  [&](auto* numbers, std::int64_t count) { replace_by_order(numbers, count, sort.descending); });
  }

  template <typename Other>
  void operator()(const Other& view) const {
    copy(inputs_[0].with(view_through(view, inputs_[0].layout, output_.shape()).value()), output_);
  }

 private:
  /// Pairs each element of `partner` with the element of `data` that the index in the same position picks.
  template <typename Visit>
  void for_each_indexed(const View& data, int axis, const View& partner, Visit visit) const {
    Layout line_starts{partner.shape(), data.layout.strides, data.layout.offset};
    const std::int64_t step = std::exchange(line_starts.strides[axis], 0) * size_of(data.dtype);
    for_each_row(std::array{partner, inputs_[1], data.with(line_starts)}, [&](const Row* rows, std::int64_t count) {
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t index = *reinterpret_cast<const std::int64_t*>(rows[1].from(i).first);
        const Row line{rows[2].from(i).first, step, data.dtype};
        visit(line.from(checked_index(index, data.shape()[axis])), rows[0].from(i));
      }
    });
  }

  std::span<const View> inputs_;
  const View& output_;
};

}  // namespace

Error bad_index(std::int64_t index, std::int64_t extent) {
  return Error("the index {} is outside an axis of {} entries", index, extent);
}

Error division_by_zero() { return Error("an integer is divided by zero"); }

bool can_evaluate(const Operation& operation) {
  return !std::holds_alternative<Conv>(operation) && !std::holds_alternative<MatMul>(operation) &&
         !std::holds_alternative<Pool>(operation) && !std::holds_alternative<Softmax>(operation) &&
         !std::holds_alternative<LayerNorm>(operation);
}

void evaluate(const Operation& operation, std::span<const View> inputs, const View& output) {
  std::visit(Evaluator(inputs, output), operation);
}

}  // namespace triroute::nn
