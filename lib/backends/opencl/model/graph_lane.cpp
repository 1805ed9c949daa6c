#include "backends/opencl/model/graph_lane.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/quantity.hpp"
#include "work/onnx/evaluate.hpp"

namespace triroute::opencl::model {
namespace {

std::size_t bytes_in(const Placed& placed) { return element_count(placed.layout.shape) * size_of(placed.dtype); }

}  // namespace

GraphLane::GraphLane(const Unit& unit, nn::Variants& variants, const ProgramOptions& options)
    : conveyor_(unit), variants_(variants), options_(options) {
  clear_fault();
}

ChunkResult GraphLane::run(const Chunk& chunk) try {
  return on_device(conveyor_.unit().name(), [&] {
    conveyor_.begin_chunk();
    nn::BatchedRun done = variants_.run(chunk.items, [this](nn::Batch& batch) { launch(batch); });
    ChunkResult result{.items = std::move(done.items), .divergent = done.divergent};
    conveyor_.end_chunk(result);
    result.one_off_time += done.compile_time;
    return result;
  });
} catch (const DeviceFailure& failure) {
  throw Error("{}", failure.what());
}

void GraphLane::launch(nn::Batch& batch) {
  const auto& loaded = static_cast<const LoadedPlan&>(batch.executable);
  const Plan& plan = loaded.plan;
  conveyor_.once([&] { reserve(plan); });
  upload(plan, batch);
  for (std::size_t step = 0; step < plan.steps.size(); ++step) enqueue(loaded, step);

  std::vector<Bytes> outputs;
  outputs.reserve(plan.outputs.size());
  for (const Placed& output : plan.outputs) {
    outputs.push_back(conveyor_.download(buffer(loaded, output.buffer), output.layout.offset * size_of(output.dtype),
                                         bytes_in(output) / batch.items.size() * batch.count));
  }
  const Bytes report = conveyor_.download(fault_.buffer, 0, plan.may_fault ? sizeof(Fault) : 0);
  conveyor_.finish();
  if (plan.may_fault) throw_if_faulty(report);
  for (const Bytes& output : outputs) batch.take_output(output.data());
}

void GraphLane::reserve(const Plan& plan) {
  const std::size_t needed = std::accumulate(plan.slot_sizes.begin(), plan.slot_sizes.end(), std::size_t{0});
  const std::size_t room = conveyor_.unit().memory() / 2;  // the other lane needs as much
  if (needed > std::min(room, options_.memory_limit)) {
    throw Error("this item needs {} on the device, and {} allows {}", format_quantity(needed, "B"),
                needed > room ? "the device" : "--memory",
                format_quantity(needed > room ? room : options_.memory_limit, "B"));
  }
  slots_.resize(std::max(slots_.size(), plan.slot_sizes.size()));
  // Slots that grew for other shapes must not add up to more than there is.
  std::size_t held = 0;
  for (std::size_t slot = 0; slot < slots_.size(); ++slot)
    held += std::max(slots_[slot].capacity, slot < plan.slot_sizes.size() ? plan.slot_sizes[slot] : 0);
  if (held > std::max(2 * needed, std::min(room, options_.memory_limit) / 2))
    std::ranges::fill(slots_, GrowingBuffer{});
  for (std::size_t slot = 0; slot < plan.slot_sizes.size(); ++slot)
    conveyor_.reserve(slots_[slot], plan.slot_sizes[slot]);
}

void GraphLane::upload(const Plan& plan, const nn::Batch& batch) {
  int position = -1;
  for (const Placed& input : plan.inputs) {
    ++position;
    while (std::ranges::count(options_.shared_inputs, position) > 0) ++position;
    const int slot = plan.buffers[input.buffer].slot;
    if (slot < 0) continue;  // its elements decide shapes, and are part of the plan
    conveyor_.upload(slots_[slot].buffer, 0, bytes_in(input),
                     [&](std::byte* target) { batch.copy_inputs(position, target); });
  }
}

void GraphLane::enqueue(const LoadedPlan& loaded, std::size_t step) {
  const auto& action = loaded.plan.steps[step].action;
  if (const auto* product = std::get_if<Multiplication>(&action)) {
    const auto handle = [&](const Placed& matrix) { return buffer(loaded, matrix.buffer)(); };
    return loaded.gemm->multiply(conveyor_, *product,
                                 {handle(product->left), handle(product->right), handle(product->result)}, scratch_);
  }
  const auto& call = std::get<Launch>(action);
  cl::Kernel& kernel = kernels_[loaded.programs[step]()];
  if (kernel() == nullptr) kernel = cl::Kernel(loaded.programs[step], call.kernel.c_str());
  for (cl_uint i = 0; i < call.arguments.size(); ++i) {
    if (const auto* words = std::get_if<Words>(&call.arguments[i])) {
      kernel.setArg(i, words->size() * sizeof(std::int32_t), words->data());
    } else {
      kernel.setArg(i, buffer(loaded, std::get<int>(call.arguments[i])));
    }
  }
  conveyor_.launch(kernel, call.groups * call.group, call.group);
}

const cl::Buffer& GraphLane::buffer(const LoadedPlan& loaded, int index) const {
  if (index == kFaultBuffer) return fault_.buffer;
  return loaded.constants[index] ? *loaded.constants[index] : slots_[loaded.plan.buffers[index].slot].buffer;
}

void GraphLane::clear_fault() {
  conveyor_.upload(conveyor_.reserve(fault_, sizeof(Fault)), Bytes(std::string(sizeof(Fault), '\0')));
}

void GraphLane::throw_if_faulty(const Bytes& report) {
  Fault fault;
  std::memcpy(&fault, report.data(), sizeof fault);
  if (fault.kind == Fault::Kind::none) return;
  clear_fault();
  throw fault.kind == Fault::Kind::division ? nn::division_by_zero() : nn::bad_index(fault.index, fault.extent);
}

}  // namespace triroute::opencl::model
