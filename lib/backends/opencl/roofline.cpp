#include "backends/opencl/roofline.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

#include "backends/opencl/embedded.hpp"
#include "backends/opencl/memory.hpp"
#include "core/clock.hpp"

namespace triroute::opencl {
namespace {

constexpr double kLongEnough = 0.03;  ///< seconds, for one timing to mean something
constexpr int kRepeats = 4;
constexpr std::size_t kSmallestCopy = std::size_t{1} << 16;
constexpr std::size_t kLargestCopy = std::size_t{1} << 28;  ///< beyond any cache
constexpr double kOperationsPerRound = 4 * 8 * 2;           ///< see PEAK_KERNEL

/// The best rate, in `amount` a second, of `seconds_for(amount)`. The amount doubles from `least` until one run is long
/// enough or it reaches `most`, so that a simulator and the fastest card both take a moment.
double best_rate(std::size_t least, std::size_t most, const std::function<double(std::size_t)>& seconds_for) {
  std::size_t amount = least;
  seconds_for(amount);  // may compile
  while (amount * 2 <= most && seconds_for(amount) < kLongEnough) amount *= 2;
  double best = seconds_for(amount);
  for (int repeat = 1; repeat < kRepeats; ++repeat) best = std::min(best, seconds_for(amount));
  return amount / std::max(best, 1e-9);
}

class Gauge {
 public:
  Gauge(const Unit& unit, std::span<const Precision> precisions) : unit_(unit) {
    std::string options;
    for (const Precision precision : precisions) {
      const int width = vector_width(precision);
      options += fmt::format(" -DF{}={}{}", element_size(precision) * 8, scalar_type(precision),
                             width > 1 ? std::to_string(width) : "");
    }
    program_ = unit.build(embedded_source({"roofline.cl"}), options);
  }

  double peak(Precision precision) const {
    cl::Kernel kernel(program_, fmt::format("peak_{}", name_of(precision)).c_str());
    // A GPU needs many groups on each compute unit to keep it busy.
    const std::size_t groups = unit_.device().getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>() * 16;
    const std::size_t work_items = groups * unit_.group_size(kernel);
    const std::size_t elements = work_items * vector_width(precision);
    const cl::Buffer sink = zeros(elements * element_size(precision));
    kernel.setArg(0, sink);
    const double rounds_per_second = best_rate(1, std::size_t{1} << 24, [&](std::size_t rounds) {
      kernel.setArg<cl_uint>(1, rounds);
      return seconds_of(launch(kernel, work_items));
    });
    return rounds_per_second * elements * kOperationsPerRound;
  }

  double bandwidth() const {
    const cl::Buffer from = zeros(largest_copy());
    const cl::Buffer to = zeros(largest_copy());
    const cl::Kernel kernel = copy_kernel(from, to);
    return 2 * best_rate(kSmallestCopy, largest_copy(),
                         [&](std::size_t bytes) { return seconds_of(launch(kernel, bytes / sizeof(cl_uint4))); });
  }

  /// The mean of the two directions, through pinned memory as work goes.
  std::optional<double> link() const {
    if (unit_.device().getInfo<CL_DEVICE_HOST_UNIFIED_MEMORY>() != CL_FALSE) return std::nullopt;
    const std::size_t most = largest_copy() / 4;
    const cl::Buffer buffer = zeros(most);
    const Bytes pinned = pin(unit_, queue_, most);
    std::memset(pinned.data(), 0, most);
    return 2 * best_rate(kSmallestCopy, most, [&](std::size_t bytes) {
             cl::Event up;
             cl::Event down;
             queue_.enqueueWriteBuffer(buffer, CL_FALSE, 0, bytes, pinned.data(), nullptr, &up);
             queue_.enqueueReadBuffer(buffer, CL_FALSE, 0, bytes, pinned.data(), nullptr, &down);
             return seconds_of(up) + seconds_of(down);
           });
  }

  /// The median, as the host sees it.
  double launch_time() const {
    const cl::Buffer from = zeros(kSmallestCopy);
    const cl::Buffer to = zeros(kSmallestCopy);
    const cl::Kernel kernel = copy_kernel(from, to);
    std::array<double, 51> samples{};
    for (double& sample : samples) {
      const double start = steady_seconds();
      await(queue_, launch(kernel, unit_.group_size(kernel)));
      sample = steady_seconds() - start;
    }
    std::ranges::sort(samples);
    return samples[samples.size() / 2];
  }

 private:
  static const char* scalar_type(Precision precision) {
    return precision == Precision::f64 ? "double" : precision == Precision::f16 ? "half" : "float";
  }

  /// As many elements as fill the register that holds the device's natural vector of floats.
  int vector_width(Precision precision) const {
    const int floats = unit_.device().getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>();
    return std::clamp(floats * 4 / element_size(precision), 1, 16);
  }

  std::size_t largest_copy() const { return std::bit_floor(std::min(unit_.largest_buffer() / 4, kLargestCopy)); }

  cl::Buffer zeros(std::size_t bytes) const {
    cl::Buffer buffer(unit_.context(), CL_MEM_READ_WRITE, bytes);
    queue_.enqueueWriteBuffer(buffer, CL_TRUE, 0, bytes, std::vector<std::byte>(bytes).data());
    return buffer;
  }

  cl::Kernel copy_kernel(const cl::Buffer& from, const cl::Buffer& to) const {
    cl::Kernel kernel(program_, "copy");
    kernel.setArg(0, from);
    kernel.setArg(1, to);
    return kernel;
  }

  cl::Event launch(const cl::Kernel& kernel, std::size_t work_items) const {
    cl::Event event;
    queue_.enqueueNDRangeKernel(kernel, cl::NullRange, work_items, unit_.group_size(kernel), nullptr, &event);
    return event;
  }

  double seconds_of(const cl::Event& event) const {
    await(queue_, event);
    return seconds_between(event, event);
  }

  const Unit& unit_;
  cl::CommandQueue queue_ = unit_.new_queue();
  cl::Program program_;
};

}  // namespace

Roofline measure_roofline(const Unit& unit, std::span<const Precision> precisions) {
  const Gauge gauge(unit, precisions);
  Roofline roofline{.bandwidth = gauge.bandwidth(), .link = gauge.link(), .launch = gauge.launch_time()};
  for (const Precision precision : precisions) roofline.peak[precision] = gauge.peak(precision);
  return roofline;
}

}  // namespace triroute::opencl
