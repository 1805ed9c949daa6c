// The worker's side: back ends that call the drivers.
#include <malloc.h>

#include <mutex>

#include "backends/opencl/ability.hpp"
#include "backends/opencl/kernel/user_kernels.hpp"
#include "backends/opencl/model/graph_program.hpp"
#include "backends/opencl/model/graph_work.hpp"
#include "backends/opencl/model/model_ability.hpp"
#include "backends/opencl/opencl_worker.hpp"
#include "backends/opencl/pixel/pixel_program.hpp"
#include "backends/opencl/query.hpp"
#include "backends/opencl/roofline.hpp"
#include "backends/worker/server.hpp"

namespace triroute {
namespace opencl {
namespace {

class DriverBackend final : public WithAbility<Backend> {
 public:
  DriverBackend(const Processor& processor, const Survey& survey) : description_(processor.description) {
    for (const std::size_t position : processor.units) handles_.push_back(survey.handles[position]);
  }

  const Description& describe() const override { return description_; }

  std::vector<std::string> vet(const Work& work, Precision /*precision*/) const override {
    if (work.kind() == Kind::kernel) return user_kernels_.vet(units(), work);
    if (work.kind() == Kind::pixel) return {};
    return vet_graph_work(units().front(), model::limits_of(description_));
  }

  Prepared prepare(const Work& work, const ProgramOptions& options) override {
    switch (work.kind()) {
      case Kind::pixel:
        return {make_pixel_program(units(), std::get<PixelWork>(work.action), options)};
      case Kind::kernel:
        return {user_kernels_.prepare(units(), work, options)};
      case Kind::infer:
      case Kind::matmul:
        return {make_graph_program(units(), model::limits_of(description_), work, options)};
      default:
        throw Error("{} jobs do not run on OpenCL", name_of(work.kind()));
    }
  }

  std::optional<Roofline> measure(int /*cores*/) override {
    return on_device(description_.device.name,
                     [&] { return measure_roofline(units().front(), description_.precisions); });
  }

 private:
  /// A context takes time and memory on its device, so only the device that this worker serves gets any.
  std::vector<Unit> units() const {
    const std::lock_guard lock(mutex_);
    if (units_.empty()) {
      units_ = on_device(description_.device.name, [&] { return std::vector<Unit>(handles_.begin(), handles_.end()); });
    }
    return units_;
  }

  Description description_;
  std::vector<cl::Device> handles_;
  mutable std::mutex mutex_;
  mutable std::vector<Unit> units_;
  mutable UserKernels user_kernels_;
};

Discovery load_drivers() {
  const Survey survey = survey_drivers();
  Discovery discovery{.notices = survey.notices};
  for (const Processor& processor : arrange(survey.units)) {
    discovery.backends.push_back(std::make_unique<DriverBackend>(processor, survey));
    if (const auto route = onednn_route(processor.description))
      discovery.backends.push_back(std::make_unique<DriverBackend>(Processor{*route, processor.units}, survey));
  }
  return discovery;
}

}  // namespace
}  // namespace opencl

int serve_opencl_worker() {
  // Drivers make small aligned allocations for each command, whose leftovers would pile up in glibc's fast bins.
  mallopt(M_MXFAST, 0);
  return worker::serve(opencl::load_drivers);
}

}  // namespace triroute
