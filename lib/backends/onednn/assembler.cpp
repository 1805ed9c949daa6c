#include "backends/onednn/assembler.hpp"

#include <algorithm>
#include <climits>

#include "work/onnx/evaluate.hpp"
#include "work/onnx/passes.hpp"

namespace triroute::onednn {
namespace {

using nn::Layout;
using nn::ValueId;

constexpr const char* kOwnCode = "triroute";

/// The dense `layout` with its axes in the order of `model`, and with only the axes that are longer than 1.
Layout seen_in_order(const Layout& layout, const Layout& model) {
  nn::Axes axes = model.order();
  std::erase_if(axes, [&](int axis) { return layout.shape[axis] == 1; });
  return axes.empty() ? Layout{{1}, {1}, layout.offset} : layout.transposed(axes);
}

}  // namespace

bool can_narrow(const nn::Node& node) {
  // oneDNN 2 gets some deconvolutions in bf16 wrong.
  return node.as<nn::MatMul>() || (node.as<nn::Conv>() && !node.as<nn::Conv>()->transposed);
}

Assembler::Assembler(const nn::Graph& graph, const Manner& manner, WeightStore& store)
    : graph_(graph),
      manner_(manner),
      store_(store),
      prefers_narrow_(narrows() ? nn::narrow_values(graph, can_narrow) : std::vector<bool>(graph.values.size())),
      last_reader_(graph.values.size(), -1),
      forms_(graph.values.size()) {
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    for (const ValueId id : graph.nodes[index].reads()) last_reader_[id] = index;
  }
  for (const ValueId id : graph.outputs) last_reader_[id] = INT_MAX;
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    if (const auto& tensor = graph.values[id].constant) {
      define(id, {.dtype = tensor->dtype, .layout = Layout::row_major(tensor->shape), .constant = tensor->bytes});
    }
  }
  for (const ValueId id : graph.inputs) {
    if (forms_[id].empty()) define(id, allocate({graph.dtype(id), Layout::row_major(graph.shape(id))}));
    plan_.inputs.push_back(at(id));
  }
}

void Assembler::define(ValueId id, const Placed& placed) {
  forms_[id].push_back(placed);
  if (placed.buffer >= 0) needed_until_[placed.buffer] = std::max(needed_until_[placed.buffer], last_reader_[id]);
}

Plan Assembler::finish() {
  current_ = -1;
  for (const ValueId id : graph_.outputs) plan_.outputs.push_back(require(id, Layout::row_major(graph_.shape(id))));
  assign_memory(plan_, buffer_sizes_);
  return std::move(plan_);
}

Placed Assembler::require(ValueId id, const Placed& form) {
  for (const Placed& placed : forms_[id]) {
    if (placed.dtype == form.dtype && placed.narrow == form.narrow && placed.layout.steps_like(form.layout)) {
      return placed.with({form.layout.shape, form.layout.strides, placed.layout.offset});
    }
  }
  Placed converted = allocate(form);
  add_move(at(id), converted);
  define(id, converted);
  return converted;
}

Placed Assembler::widened(ValueId id) { return at(id).narrow ? require(id, at(id).layout.compacted()) : at(id); }

bool Assembler::can_overwrite(const nn::Node& node, ValueId id, const Placed& form) const {
  const Placed& addend = at(id);
  const auto shares_it = [&](ValueId other) {
    return std::ranges::count(forms_[other], addend.buffer, &Placed::buffer) > 0;
  };
  return is_last_use(addend) && std::ranges::count_if(node.reads(), shares_it) == 1 &&
         type_of(addend) == type_of(form) && addend.layout.shape == form.layout.shape &&
         addend.layout.steps_like(form.layout);
}

Placed Assembler::padded(const Placed& data, Shape before, const Shape& shape) {
  Placed result = allocate(data.with(Layout::channels_last(shape)));
  add_evaluation(nn::Pad{std::move(before)}, {data, {.constant = Bytes(std::string(sizeof(float), '\0'))}}, result);
  return result;
}

Placed Assembler::allocate(Placed form) {
  form.layout.offset = 0;
  form.buffer = static_cast<int>(buffer_sizes_.size());
  form.constant = {};
  buffer_sizes_.push_back(element_count(form.layout.shape) * size_of(form.storage()));
  needed_until_.push_back(current_);
  return form;
}

void Assembler::add_move(const Placed& from, const Placed& to) {
  const bool converts = type_of(from) != type_of(to);
  const bool own_is_quicker = !converts && from.storage() == DType::f32 && nn::interleaves(from.layout, to.layout);
  if (!own_is_quicker && type_of(from) != DataType::undef && from.layout.is_dense() && to.layout.is_dense()) {
    const Argument source = argument(DNNL_ARG_FROM, from.with(seen_in_order(from.layout, to.layout)));
    const Argument target = argument(DNNL_ARG_TO, to.with(seen_in_order(to.layout, to.layout)));
    const dnnl::reorder::primitive_desc reorder(engine(), source.descriptor, engine(), target.descriptor, attributes());
    // Where oneDNN generates no code for a copy, it is slower than a plain loop.
    if (converts || std::string_view(reorder.impl_info_str()).starts_with("jit")) {
      return add_primitive(reorder, {source, target});
    }
  }
  if (converts) {
    const Placed gathered = allocate(from.with(to.layout));
    add_move(from, gathered);
    return add_move(gathered, to);
  }
  add({[=](const Frame& frame) { nn::copy(frame.view(from), frame.view(to)); }, kOwnCode, {from.buffer, to.buffer}});
}

Step Assembler::primitive_step(const dnnl::primitive_desc_base& description, std::vector<Argument> arguments) {
  if (!description) throw Refusal("oneDNN has no implementation for these shapes and types");
  if (const Descriptor scratch = description.scratchpad_desc(); scratch.get_size() > 0) {
    const Layout bytes = Layout::row_major({static_cast<std::int64_t>(scratch.get_size())});
    arguments.push_back({DNNL_ARG_SCRATCHPAD, scratch, allocate({DType::u8, bytes})});
  }
  Step step{.implementation = description.impl_info_str()};
  for (const Argument& one : arguments) step.buffers.push_back(one.placed.buffer);
  step.run = [arguments, primitive = dnnl::primitive(description.get())](const Frame& frame) {
    std::unordered_map<int, dnnl::memory> memories;
    for (const Argument& one : arguments) {
      memories.emplace(one.role, one.packed ? one.packed->memory
                                            : dnnl::memory(one.descriptor, engine(), frame.address(one.placed)));
    }
    primitive.execute(frame.stream, memories);
    frame.stream.wait();
  };
  return step;
}

void Assembler::add_evaluation(const nn::Operation& operation, const std::vector<Placed>& inputs,
                               const Placed& output) {
  add_kernel(std::bind_front(nn::evaluate, operation), inputs, output);
}

void Assembler::add_kernel(const Kernel& kernel, const std::vector<Placed>& inputs, const Placed& output) {
  Step step{.implementation = kOwnCode, .buffers = {output.buffer}};
  for (const Placed& input : inputs) step.buffers.push_back(input.buffer);
  step.run = [=](const Frame& frame) {
    std::vector<nn::View> views;
    views.reserve(inputs.size());
    for (const Placed& input : inputs) views.push_back(frame.view(input));
    kernel(views, frame.view(output));
  };
  add(std::move(step));
}

void Assembler::add(Step step) {
  if (current_ >= 0) step.origins = graph_.nodes[current_].origins;
  plan_.steps.push_back(std::move(step));
}

}  // namespace triroute::onednn
