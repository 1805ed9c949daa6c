#include "backends/opencl/model/builder.hpp"

#include "core/error.hpp"
#include "core/range.hpp"
#include "work/onnx/evaluate.hpp"
#include "work/onnx/memory.hpp"
#include "work/onnx/passes.hpp"

namespace triroute::opencl::model {
namespace {

using nn::Layout;
using nn::ValueId;

constexpr KernelName kMap{"map", "model_maps.cl"};

bool is_product(const nn::Node& node) { return node.as<nn::Conv>() || node.as<nn::MatMul>(); }

std::string recipe_of(DType dtype, const Layout& layout) {
  return fmt::format("{} {} {} {};", name_of(dtype), to_string(layout.shape), to_string(layout.strides), layout.offset);
}

void require_countable(std::int64_t elements) {
  if (elements > kMostElements) throw Refusal("it has {} elements, and OpenCL's kernels count up to 2^31", elements);
}

}  // namespace

DType number_type_for(DType dtype) {
  if (is_floating(dtype)) return dtype == DType::f64 ? DType::f64 : DType::f32;
  return dtype == DType::u64 ? DType::u64 : DType::i64;
}

Layout part_of(const Layout& layout, std::size_t first, std::size_t end) {
  const auto part = [&](const Shape& all) { return Shape(all.data() + first, all.data() + end); };
  return {part(layout.shape), part(layout.strides)};
}

std::vector<int> Step::buffers() const {
  if (const auto* product = std::get_if<Multiplication>(&action))
    return {product->left.buffer, product->right.buffer, product->result.buffer};
  std::vector<int> used;
  for (const Argument& argument : std::get<Launch>(action).arguments) {
    if (const int* buffer = std::get_if<int>(&argument); buffer != nullptr && *buffer != kFaultBuffer)
      used.push_back(*buffer);
  }
  return used;
}

Builder::Builder(const nn::Graph& graph, const Limits& limits, bool narrow)
    : graph_(graph),
      limits_(limits),
      narrows_(narrow),
      narrow_(narrow ? nn::narrow_values(graph, is_product) : std::vector<bool>(graph.values.size())),
      places_(graph.values.size()) {
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    if (const auto& tensor = graph.values[id].constant) {
      const Bytes& bytes = tensor->bytes;
      places_[id] =
          add_constant(tensor->dtype, Layout::row_major(tensor->shape), {{bytes}, "", [bytes] { return bytes; }});
    }
  }
  for (const ValueId id : graph.inputs) {
    if (!graph.values[id].constant) places_[id] = allocate(graph.dtype(id), Layout::row_major(graph.shape(id)));
    plan_.inputs.push_back(places_[id]);
  }
}

void Builder::lower_node(const nn::Node& node, const std::function<Placed()>& lower) {
  origins_ = node.origins;
  try {
    require_countable(element_count(graph_.shape(node.output)));
    places_[node.output] = lower();
  } catch (const Refusal& refusal) {
    plan_.refused.push_back({origins_, refusal.what()});
    places_[node.output] = allocate_result(node, Layout::row_major(graph_.shape(node.output)));
  }
}

Plan Builder::finish() {
  origins_.clear();
  if (!plan_.refused.empty()) return std::move(plan_);
  try {
    for (const ValueId id : graph_.outputs)
      plan_.outputs.push_back(arranged(at(id), graph_.dtype(id), Layout::row_major(graph_.shape(id))));
    for (const Placed& input : plan_.inputs) require_room(input.buffer);
    for (const Placed& output : plan_.outputs) require_room(output.buffer);
    share_memory();
  } catch (const Refusal& refusal) {
    plan_.refused.push_back({{}, refusal.what()});
  }
  return std::move(plan_);
}

void Builder::share_memory() {
  std::vector<std::size_t> sizes;
  sizes.reserve(plan_.buffers.size());
  for (const Buffer& buffer : plan_.buffers) sizes.push_back(buffer.size);
  nn::BufferLives lives(sizes);
  int step = 0;
  const auto note = [&](int buffer) { lives.needed_at(step, plan_.buffers[buffer].constant ? -1 : buffer); };
  for (const Placed& input : plan_.inputs) note(input.buffer);
  for (; step < std::ssize(plan_.steps); ++step) {
    for (const int buffer : plan_.steps[step].buffers()) note(buffer);
  }
  // Inputs keep their slots to themselves: Oclgrind tracks only as much of a buffer as the host has written.
  for (const Placed& input : plan_.inputs) note(input.buffer);
  for (const Placed& output : plan_.outputs) note(output.buffer);
  nn::BufferLives::Slots slots = lives.in_slots();
  for (std::size_t buffer = 0; buffer < sizes.size(); ++buffer) plan_.buffers[buffer].slot = slots.of_buffer[buffer];
  plan_.slot_sizes = std::move(slots.sizes);
}

Placed Builder::weights_of(const nn::Node& product) {
  Placed stored = at(product.inputs[1]);
  if (product.inputs.size() == 2) return stored;
  const auto bytes_of = [&](int input) { return graph_.values[product.inputs[input]].constant->bytes; };
  return add_constant(stored.dtype, stored.layout, {{bytes_of(1), bytes_of(2)}, "scaled;", [&graph = graph_, &product] {
                                                      return nn::weights_of(graph, product).bytes;
                                                    }});
}

std::vector<MapStep> Builder::epilogue_of(const nn::Node& node) const {
  std::vector<MapStep> steps;
  for (const nn::Fused& fused : node.epilogue) {
    steps.push_back({fused.map});
    if (fused.operand) steps.back().operands.push_back(at(*fused.operand));
  }
  return steps;
}

DType Builder::storage_of(ValueId id) const {
  return narrow_[id] && graph_.dtype(id) == DType::f32 ? DType::f16 : graph_.dtype(id);
}

Placed Builder::allocate(DType dtype, const Layout& layout) {
  element_counts_.push_back(element_count(layout.shape));
  plan_.buffers.push_back({element_counts_.back() * size_of(dtype)});
  return {dtype, {layout.shape, layout.strides}, static_cast<int>(plan_.buffers.size()) - 1};
}

Placed Builder::add_constant(DType dtype, const Layout& layout, Constant constant) {
  Placed placed = allocate(dtype, layout);
  plan_.buffers.back().constant = std::move(constant);
  return placed;
}

Placed Builder::arranged(const Placed& placed, DType dtype, const Layout& layout) {
  if (placed.dtype == dtype && placed.layout.steps_like(layout))
    return placed.with({layout.shape, layout.strides, placed.layout.offset});
  return copied(placed, dtype, layout);
}

Placed Builder::copied(const Placed& placed, DType dtype, const Layout& layout) {
  if (!is_constant(placed)) {
    Placed copy = allocate(dtype, layout);
    add_copy(placed, copy);
    return copy;
  }
  Constant derived = *plan_.buffers[placed.buffer].constant;
  derived.recipe += recipe_of(placed.dtype, placed.layout) + recipe_of(dtype, layout);
  derived.make = [make = derived.make, placed, dtype, layout] {
    const Bytes source = make();
    Bytes target = Bytes::allocate(element_count(layout.shape) * size_of(dtype));
    const nn::View from{source.data(), placed.dtype, placed.layout};
    const nn::View to{target.data(), dtype, layout};
    dtype == placed.dtype ? nn::copy(from, to) : nn::evaluate(nn::Map{}, {&from, 1}, to);
    return target;
  };
  return add_constant(dtype, layout, std::move(derived));
}

Placed Builder::reshaped(const Placed& placed, const Shape& shape) {
  if (const auto view = placed.layout.reshaped(shape)) return placed.with(*view);
  return reshaped(arranged(placed, placed.dtype, Layout::row_major(placed.layout.shape)), shape);
}

void Builder::add_maps(const Placed& from, std::span<const MapStep> steps, const Placed& to, DType number) {
  const std::int64_t count = element_count(to.layout.shape);
  KernelCall call(kMap, number, to, steps);
  call.integer(count).buffer("data", from).walk(from.layout.expanded(to.layout.shape).transposed(to.layout.order()));
  add(call, count);
}

void Builder::add_copy(const Placed& from, const Placed& to) {
  if (from.dtype != to.dtype) return add_maps(from, {}, to, number_type_for(to.dtype));
  // As bits, which keeps every NaN, needs no f64, and makes one kernel serve several types.
  const std::size_t size = size_of(to.dtype);
  const DType bits = size == 1 ? DType::u8 : size == 2 ? DType::u16 : size == 4 ? DType::u32 : DType::u64;
  add_maps({bits, from.layout, from.buffer}, {}, {bits, to.layout, to.buffer}, bits);
}

void Builder::add(const KernelCall& call, std::int64_t work_items, std::size_t group) {
  if (work_items == 0) return;
  if (call.uses_f64() && !limits_.has_f64) throw Refusal("it works in f64, which this device lacks");
  if (group == 0) group = limits_.group;
  Launch launch = call.finish(group, divide_up(work_items, static_cast<std::int64_t>(group)));
  plan_.may_fault = plan_.may_fault || call.may_fault();
  std::string implementation = fmt::format("{}:{}", launch.file, launch.kernel);
  add_step({std::move(launch), std::move(implementation)});
}

void Builder::add(const Multiplication& multiplication) {
  const char* const routine = multiplication.result.dtype == DType::f64 ? "clblast:dgemm" : "clblast:sgemm";
  add_step({multiplication, limits_.library == Library::onednn ? "onednn:matmul" : routine});
}

void Builder::add_step(Step step) {
  for (const int buffer : step.buffers()) require_room(buffer);
  step.origins = origins_;
  plan_.steps.push_back(std::move(step));
}

void Builder::require_room(int buffer) const {
  require_countable(element_counts_[buffer]);
  if (const std::size_t size = plan_.buffers[buffer].size; size > limits_.largest_buffer)
    throw Refusal("it needs a buffer of {} MiB, and the driver allows {} MiB", size >> 20,
                  limits_.largest_buffer >> 20);
}

}  // namespace triroute::opencl::model
