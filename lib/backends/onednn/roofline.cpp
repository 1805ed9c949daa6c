#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/onednn/library.hpp"
#include "backends/onednn/probing.hpp"
#include "core/clock.hpp"

namespace triroute::onednn {
namespace {

constexpr double kSecondsEach = 0.15;

/// The best of as many runs as fit the time, since whatever else happens on the machine only slows one down.
template <typename Action>
double least_time(double seconds, Action action) {
  double least = INFINITY;
  const double end = steady_seconds() + seconds;
  for (int runs = 0; runs < 3 || steady_seconds() < end; ++runs) {
    const double start = steady_seconds();
    action();
    least = std::min(least, steady_seconds() - start);
  }
  return least;
}

double time_primitive(const dnnl::primitive_desc& description, double seconds) {
  std::unordered_map<int, dnnl::memory> arguments;
  for (const int role : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST, DNNL_ARG_SCRATCHPAD}) {
    const Descriptor descriptor = description.query_md(dnnl::query::exec_arg_md, role);
    if (descriptor.get_size() == 0) continue;
    // An ordinary number in every type; zeros would let some processors run cooler and faster.
    std::memset(arguments.emplace(role, dnnl::memory(descriptor, engine())).first->second.get_data_handle(), 0x3c,
                descriptor.get_size());
  }
  const dnnl::primitive primitive(description);
  dnnl::stream stream(engine());
  return least_time(seconds, [&] {
    primitive.execute(stream, arguments);
    stream.wait();
  });
}

double peak(Precision precision, int cores) {
  constexpr std::int64_t kSide = 1024;
  const std::int64_t rows = 512 * std::int64_t{cores};
  const bool bytes = precision == Precision::i8;
  const nn::Layout tall = nn::Layout::row_major({rows, kSide});
  const auto product = ask_matmul(describe(tall, bytes ? DataType::u8 : data_type(precision)),
                                  any_layout({kSide, kSide}, data_type(precision)), {},
                                  describe(tall, bytes ? DataType::s32 : DataType::f32));
  return 2.0 * rows * kSide * kSide / time_primitive(product, kSecondsEach);
}

double bandwidth(int cores) {
  const std::size_t share = std::max<std::size_t>((128 << 20) / cores, 8 << 20);  // together, well past any cache
  const Bytes memory = Bytes::allocate(2 * share * cores);
  const auto on_each_core = [&](auto action) {
#pragma omp parallel for num_threads(cores)
    for (int core = 0; core < cores; ++core) action(memory.data() + 2 * share * core);
  };
  on_each_core([&](std::byte* own) { std::memset(own, 1, 2 * share); });
  const auto copy_half = [&](std::byte* own) { std::memcpy(own + share, own, share); };
  return static_cast<double>(memory.size()) / least_time(kSecondsEach, [&] { on_each_core(copy_half); });
}

}  // namespace

Roofline measure_roofline(int cores) {
  use_threads(cores);
  Roofline roofline{.bandwidth = bandwidth(cores)};
  for (const Precision precision : {Precision::f32, Precision::bf16, Precision::f16, Precision::i8}) {
    if (is_native(precision)) roofline.peak[precision] = peak(precision, cores);
  }
  // Lanes are mostly single threads, and on a busy machine a team waits milliseconds for its last member.
  use_threads(1);
  const Descriptor tiny = describe(nn::Layout::row_major({16}), DataType::f32);
  roofline.launch = time_primitive(ask_eltwise({dnnl::algorithm::eltwise_relu}, tiny), kSecondsEach / 10);
  return roofline;
}

}  // namespace triroute::onednn
