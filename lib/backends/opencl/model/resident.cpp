#include "backends/opencl/model/resident.hpp"

#include "backends/opencl/embedded.hpp"
#include "core/hash.hpp"

namespace triroute::opencl::model {
namespace {

/// Quantising turns the last bit of a quotient into a whole step, so division is exact where the device can be.
std::string build_options(const cl::Device& device) {
  const bool exact = (device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  return exact ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
}

}  // namespace

Resident::Resident(Unit unit, Library library)
    : unit_(std::move(unit)), options_(build_options(unit_.device())), library_(library) {}

const cl::Program& Resident::program_for(const Launch& launch) {
  cl::Program& program = programs_[launch.definitions];
  if (program() == nullptr) {
    std::string source = launch.definitions + embedded_source({"model_common.cl", "model_maps.cl"});
    if (launch.file != "model_maps.cl") source += embedded_source({launch.file});
    program = unit_.build(source, options_);
  }
  return program;
}

std::vector<cl::Program> Resident::compile(const Plan& plan) try {
  const std::lock_guard lock(mutex_);
  std::vector<cl::Program> programs;
  for (const Step& step : plan.steps) {
    const auto* launch = std::get_if<Launch>(&step.action);
    programs.push_back(launch != nullptr ? program_for(*launch) : cl::Program());
    if (launch != nullptr) continue;
    if (!gemm_) gemm_ = make_gemm(unit_, library_);
    gemm_->compile(std::get<Multiplication>(step.action));
  }
  return programs;
} catch (const Failure& failure) {
  throw DeviceFailure(failure.what());
}

std::shared_ptr<const cl::Buffer> Resident::upload(const Buffer& buffer) {
  std::uint64_t key = quick_hash(buffer.constant->recipe);
  for (const Bytes& source : buffer.constant->sources) key = quick_hash(source.view(), key);
  if (auto known = constants_[key].lock()) return known;
  auto made =
      std::make_shared<const cl::Buffer>(unit_.context(), CL_MEM_READ_ONLY, std::max<std::size_t>(buffer.size, 1));
  if (buffer.size > 0) {
    const Bytes content = buffer.constant->make();
    cl::Event written;
    queue_.enqueueWriteBuffer(*made, CL_FALSE, 0, buffer.size, content.data(), nullptr, &written);
    await(queue_, written);
  }
  constants_[key] = made;
  return made;
}

std::unique_ptr<LoadedPlan> Resident::load(Plan plan) {
  auto loaded = std::make_unique<LoadedPlan>();
  loaded->programs = compile(plan);
  loaded->constants.resize(plan.buffers.size());

  const std::lock_guard lock(mutex_);
  loaded->gemm = gemm_.get();
  std::erase_if(constants_, [](const auto& entry) { return entry.second.expired(); });
  const auto bring = [&](int buffer) {
    if (plan.buffers[buffer].constant && !loaded->constants[buffer])
      loaded->constants[buffer] = upload(plan.buffers[buffer]);
  };
  for (const Step& step : plan.steps) {
    for (const int buffer : step.buffers()) bring(buffer);
  }
  for (const Placed& output : plan.outputs) bring(output.buffer);
  for (Buffer& buffer : plan.buffers) buffer.constant.reset();  // the host's copies go with the graph
  loaded->plan = std::move(plan);
  return loaded;
}

}  // namespace triroute::opencl::model
