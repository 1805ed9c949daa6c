#if defined(__x86_64__)
#include <array>

#include "backends/onednn/avx512/kernels.hpp"
#include "backends/onednn/avx512/lowering.hpp"

namespace triroute::onednn::avx512 {
namespace {

bool takes_softmax(const nn::Graph& graph, const nn::Node& node) {
  const auto* softmax = node.as<nn::Softmax>();
  const Shape& shape = graph.shape(node.output);
  return has_avx512() && softmax != nullptr && !softmax->logarithm && softmax->axis + 1 == std::ssize(shape) &&
         shape.back() >= kFloats;
}

/// Where each row of a row-major array starts, when that is broadcast to `shape`.
std::vector<std::int64_t> row_starts(const nn::Layout& layout, const Shape& shape) {
  const Shape strides = layout.expanded(shape).strides;
  std::vector<std::int64_t> starts{0};
  for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    for (const std::int64_t start : std::exchange(starts, {})) {
      for (std::int64_t i = 0; i < shape[axis]; ++i) starts.push_back(start + i * strides[axis]);
    }
  }
  return starts;
}

}  // namespace

bool takes_map(const nn::Map& map) { return has_avx512() && map.function == nn::Function::gelu; }

void add_map(Assembler& assembler, const Placed& from, const Placed& to) {
  constexpr std::int64_t kShare = 1 << 14;
  const auto run = [=, count = element_count(to.layout.shape)](const Frame& frame) {
#pragma omp parallel for if (count > kShare)
    for (std::int64_t first = 0; first < count; first += kShare)
      gelu(frame.floats(from) + first, std::min(kShare, count - first), frame.floats(to) + first);
  };
  assembler.add({run, kFloatingPoint, {from.buffer, to.buffer}});
}

void absorb_into_softmax(nn::Graph& graph) {
  const std::vector<int> producers = graph.producers(), readers = graph.readers();
  for (nn::Node& softmax : graph.nodes) {
    if (!takes_softmax(graph, softmax)) continue;
    const Shape& shape = graph.shape(softmax.output);
    const auto map_before = [&](nn::Function function) -> const nn::Node* {
      const nn::ValueId id = softmax.inputs[0];
      const nn::Node* node = producers[id] >= 0 && readers[id] == 1 ? &graph.nodes[producers[id]] : nullptr;
      const bool matches = node != nullptr && node->as<nn::Map>() && node->as<nn::Map>()->function == function;
      return matches && graph.shape(node->inputs[0]) == shape ? node : nullptr;
    };
    const auto absorb = [&](const nn::Node& map) {
      softmax.inputs[0] = map.inputs[0];
      softmax.origins.insert(softmax.origins.end(), map.origins.begin(), map.origins.end());
    };
    const nn::Node* sum = map_before(nn::Function::add);
    if (sum != nullptr && graph.shape(sum->inputs[1]).back() != shape.back()) continue;
    if (sum != nullptr) absorb(*sum);
    float factor = 1;
    for (const nn::Function function : {nn::Function::mul, nn::Function::div}) {
      const nn::Node* scaling = map_before(function);
      const float number = scaling != nullptr ? graph.scalar(scaling->inputs[1]).value_or(0) : 0;
      if (!std::isnormal(number) || factor != 1) continue;
      factor = function == nn::Function::mul ? number : 1 / number;
      absorb(*scaling);
    }
    softmax.inputs.push_back(graph.add(nn::tensor_of(DType::f32, {1}, std::vector{factor})));
    if (sum != nullptr) softmax.inputs.push_back(sum->inputs[1]);
  }
  graph.prune();
}

std::optional<Placed> lower_softmax(Assembler& assembler, const nn::Node& node) {
  if (node.inputs.size() == 1) return std::nullopt;
  const nn::Graph& graph = assembler.graph();
  const auto row_major = [&](nn::ValueId id) { return assembler.require(id, nn::Layout::row_major(graph.shape(id))); };
  const Placed values = row_major(node.inputs[0]);
  const bool adds = node.inputs.size() > 2;
  const Placed addend = adds ? row_major(node.inputs[2]) : values;
  const bool in_place = assembler.is_last_use(values) && (!adds || addend.buffer != values.buffer);
  Placed results = in_place ? values : assembler.allocate(values);
  const auto run = [=, factor = *graph.scalar(node.inputs[1]), length = values.layout.shape.back(),
                    starts = row_starts(addend.layout, values.layout.shape)](const Frame& frame) {
    const Scores base{frame.floats(values), factor, frame.floats(addend), frame.floats(results)};
    const std::int64_t count = std::ssize(starts);
#pragma omp parallel for if (count > kSoftmaxRows)
    for (std::int64_t first = 0; first < count; first += kSoftmaxRows) {
      std::array<Scores, kSoftmaxRows> rows;
      const std::int64_t taken = std::min(kSoftmaxRows, count - first);
      for (std::int64_t row = first; row < first + taken; ++row) {
        rows[row - first] = {base.values + row * length, factor, adds ? base.addend + starts[row] : nullptr,
                             base.results + row * length};
      }
      softmax(std::span(rows).first(taken), length);
    }
  };
  assembler.add({run, kFloatingPoint, {values.buffer, addend.buffer, results.buffer}});
  return results;
}

}  // namespace triroute::onednn::avx512
#endif
