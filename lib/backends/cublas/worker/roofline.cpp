#include "backends/cublas/worker/roofline.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "core/clock.hpp"
#include "work/matmul_elements.hpp"

namespace triroute::cublas {
namespace {

constexpr std::int64_t kSmallestSide = 32;
constexpr std::int64_t kLargestSide = 8192;
constexpr std::size_t kLargestCopy = std::size_t{128} << 20;
/// Matrices grow until one product takes this long.
constexpr double kLongProduct = 0.004;
constexpr int kRepeats = 5;

/// The median by the card's clock, after a run that may load a kernel.
double seconds_for(Stream& stream, const std::function<void()>& queue) {
  std::array<double, 1 + kRepeats> times{};
  for (double& time : times) {
    stream.mark(0);
    queue();
    stream.mark(1);
    stream.wait(1);
    time = stream.time_of(1);
  }
  std::sort(times.begin() + 1, times.end());
  return std::max(times[1 + kRepeats / 2], 1e-9);
}

/// Zeros would draw less power, and so run at a higher clock than real data does.
void fill_with_noise(Stream& stream, const DeviceMemory& memory, Precision precision) {
  const Tensor noise = Tensor::allocate(DType::f32, {1 << 16});
  std::minstd_rand random;
  std::ranges::generate(noise.elements<float>(), [&] { return std::uniform_real_distribution<float>(-1, 1)(random); });
  const Precision stored = precision == Precision::i8 ? Precision::f16 : precision;
  const std::size_t size = std::min(memory.size(), noise.elements<float>().size() * element_size(stored));
  store_as(noise, stored, stream.staging());
  stream.upload(memory.address(), stream.staging(), size);
  for (std::size_t filled = size; filled < memory.size(); filled *= 2)
    stream.copy(memory.address() + filled, memory.address(), std::min(filled, memory.size() - filled));
}

Arrangement square_product(std::int64_t side, Precision precision) {
  const TensorType type{precision == Precision::i8 ? DType::i8 : DType::f64, {side, side}};
  return arrange({.action = MatmulWork{}, .precision = Precision::f64}, precision, {type, type});
}

double peak_of(Stream& stream, Precision precision, std::size_t room) {
  double peak = 0;
  for (std::int64_t side = kSmallestSide; side <= kLargestSide; side *= 2) {
    const Arrangement square = square_product(side, precision);
    if (square.item_bytes() > room) break;
    const DeviceMemory memory(square.item_bytes());
    fill_with_noise(stream, memory, precision);
    const CUdeviceptr a = memory.address();
    const std::size_t size = square.factors[0].bytes();
    const double seconds = seconds_for(stream, [&] { stream.multiply(square, {}, {a, a + size}, a + 2 * size); });
    peak = std::max(peak, 2.0 * side * side * side / seconds);
    if (seconds > kLongProduct) break;
  }
  return peak;
}

double launch_time(Stream& stream) {
  const Arrangement least = square_product(1, Precision::f32);
  const CUdeviceptr a = stream.memory();
  double fastest = HUGE_VAL;
  for (int i = 0; i < 4 * kRepeats; ++i) {
    const double began = steady_seconds();
    stream.multiply(least, {}, {a, a}, a + 256);
    stream.mark(0);
    stream.wait(0);
    fastest = std::min(fastest, steady_seconds() - began);
  }
  return fastest;
}

}  // namespace

Roofline measure_roofline(Card& card, std::span<const Precision> precisions) {
  Roofline roofline;
  card.use([&](Stream& stream) {
    const std::size_t half = std::clamp<std::size_t>(card.free_memory() / 16, 1 << 19, kLargestCopy);
    stream.reserve(2 * half);
    const CUdeviceptr memory = stream.memory();
    roofline.link = 2 * half / seconds_for(stream, [&] {
                      stream.upload(memory, stream.staging(), half);
                      stream.download(stream.staging(), memory, half);
                    });
    roofline.bandwidth = 2 * half / seconds_for(stream, [&] { stream.copy(memory + half, memory, half); });
    roofline.launch = launch_time(stream);
    for (const Precision precision : precisions)
      roofline.peak[precision] = peak_of(stream, precision, card.free_memory() / 2);
  });
  return roofline;
}

}  // namespace triroute::cublas
