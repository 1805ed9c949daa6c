#include "backends/cublas/worker/program.hpp"

#include <algorithm>
#include <map>

#include "backends/cublas/worker/staging.hpp"
#include "core/clock.hpp"
#include "core/quantity.hpp"
#include "core/range.hpp"

namespace triroute::cublas {
namespace {

/// Items that cross together take no more than this, nor than this share of the card.
constexpr std::size_t kLargestGroup = std::size_t{256} << 20;
constexpr std::size_t kGroupsInMemory = 8;
constexpr std::size_t kRegionAlignment = 256;

/// A factor that all items share.
struct Resident {
  DeviceMemory memory;
  LineSums sums;
};

/// Where a group's own a, own b and results start, in a stream's two buffers alike.
struct Regions {
  Regions(const Arrangement& arrangement, std::size_t items) {
    for (const int side : {0, 1}) {
      const Matrices& matrices = arrangement.factors[side];
      factors[side] = results;
      results += divide_up(items * (matrices.shared ? 0 : matrices.bytes()), kRegionAlignment) * kRegionAlignment;
    }
    end = results + items * arrangement.result.bytes();
  }

  std::array<std::size_t, 2> factors{};
  std::size_t results = 0;
  std::size_t end = 0;
};

class MatmulProgram final : public Program {
 public:
  MatmulProgram(Card& card, const Work& work, ProgramOptions options)
      : card_(card), work_(work), options_(std::move(options)) {}

  std::unique_ptr<Lane> open_lane(int index) override;

  ChunkResult run(const Chunk& chunk) {
    const double start = steady_seconds();
    ChunkResult result{.items = std::vector<Item>(chunk.items.size())};
    std::size_t largest = 0;
    for (const std::vector<std::size_t>& alike : group_by_type(chunk)) {
      largest = std::max(largest, alike.size());
      run_alike(chunk, alike, result, start);
    }
    result.divergent = chunk.items.size() - largest;
    return result;
  }

 private:
  static std::vector<std::vector<std::size_t>> group_by_type(const Chunk& chunk) {
    const auto same_type = [](const Tensor& a, const Tensor& b) { return a.dtype == b.dtype && a.shape == b.shape; };
    std::vector<std::vector<std::size_t>> groups;
    for (std::size_t i = 0; i < chunk.items.size(); ++i) {
      const auto group = std::ranges::find_if(groups, [&](const std::vector<std::size_t>& members) {
        return std::ranges::equal(chunk.items[members.front()].tensors, chunk.items[i].tensors, same_type);
      });
      (group != groups.end() ? *group : groups.emplace_back()).push_back(i);
    }
    return groups;
  }

  /// Throws Error where such an item cannot be done.
  Arrangement arrangement_for(const Item& item) const {
    if (item.tensors.size() < 2) throw Error("a product takes a and b");
    std::vector<TensorType> types;
    std::ranges::transform(item.tensors, std::back_inserter(types), &Tensor::type);
    Arrangement arrangement = arrange(work_, options_.precision, std::move(types));
    if (arrangement.product.result.byte_size() > options_.memory_limit) {
      throw Error("the product, {}, is over the memory budget of {}; raise --memory",
                  to_string(arrangement.product.result), format_quantity(options_.memory_limit, "B"));
    }
    return arrangement;
  }

  void run_alike(const Chunk& chunk, std::span<const std::size_t> left, ChunkResult& result, double start) {
    Arrangement arrangement;
    try {
      arrangement = arrangement_for(chunk.items[left.front()]);
    } catch (const Error& error) {
      for (const std::size_t i : left) result.items[i].error = error.what();
      return;
    }
    // Another device may well have the room, so this is the card's failure and not the item's.
    arrangement.require_room(card_.free_memory());
    const std::size_t most = std::max<std::size_t>(
        1, std::min(kLargestGroup, card_.free_memory() / kGroupsInMemory) / (arrangement.item_bytes() + 1));
    while (!left.empty()) {
      const auto group = left.first(std::min(most, left.size()));
      left = left.subspan(group.size());
      card_.use([&](Stream& stream) { run_group(stream, arrangement, chunk, group, result, start); });
    }
  }

  void run_group(Stream& stream, const Arrangement& arrangement, const Chunk& chunk, std::span<const std::size_t> group,
                 ChunkResult& result, double start) {
    const auto now = [start] { return steady_seconds() - start; };
    const double began = now();
    const Regions regions(arrangement, group.size());
    std::array<const Resident*, 2> residents{};
    std::array<CUdeviceptr, 2> factors{};
    for (const int side : {0, 1}) {
      if (arrangement.factors[side].shared)
        residents[side] = &resident(stream, arrangement, side, chunk.items[group.front()].tensors[side]);
    }
    stream.reserve(std::max(regions.end, kRegionAlignment));
    const double ready = now();

    std::vector<std::array<LineSums, 2>> sums(group.size());
    for (const int side : {0, 1}) {
      factors[side] = residents[side] ? residents[side]->memory.address() : stream.memory() + regions.factors[side];
      for (std::size_t i = 0; i < group.size() && !residents[side]; ++i) {
        sums[i][side] = pack(arrangement, side, chunk.items[group[i]].tensors[side],
                             stream.staging() + regions.factors[side] + i * arrangement.factors[side].bytes());
      }
    }
    const double queued = now();
    const auto [uploaded, computed] = multiply(stream, arrangement, regions, factors, group.size());
    for (std::size_t i = 0; i < group.size(); ++i) {
      const auto sums_of = [&](int side) { return residents[side] ? &residents[side]->sums : &sums[i][side]; };
      const Item& item = chunk.items[group[i]];
      result.items[group[i]] = {
          .tensors = {unpack(arrangement, stream.staging() + regions.results + i * arrangement.result.bytes(),
                             {sums_of(0), sums_of(1)}, item.tensors)},
          .geometry = item.geometry};
    }

    // Packing and unpacking count with the copies that they serve.
    constexpr double kNoticeableSetup = 1e-4;
    const double copying = ready - began > kNoticeableSetup ? ready : began;
    if (copying > began) result.spans.push_back({Phase::setup, began, copying - began});
    result.one_off_time += copying - began;
    result.spans.push_back({Phase::transfer, copying, queued + uploaded - copying});
    result.spans.push_back({Phase::compute, queued + uploaded, computed - uploaded});
    result.spans.push_back({Phase::transfer, queued + computed, std::max(0.0, now() - queued - computed)});
  }

  /// From the staged factors to the staged results. Returns when the card had the first, and when it had the second.
  static std::pair<double, double> multiply(Stream& stream, const Arrangement& arrangement, const Regions& regions,
                                            std::array<CUdeviceptr, 2> factors, std::size_t items) {
    const std::size_t result_bytes = regions.end - regions.results;
    if (arrangement.product.depth == 0 || result_bytes == 0) {
      std::fill_n(stream.staging() + regions.results, result_bytes, std::byte{});
      return {};
    }
    const std::vector<Launch> launches = launches_for(arrangement, items);
    stream.mark(0);
    stream.upload(stream.memory(), stream.staging(), regions.results);
    stream.mark(1);
    for (const Launch& launch : launches)
      stream.multiply(arrangement, launch, factors, stream.memory() + regions.results);
    stream.mark(2);
    stream.download(stream.staging() + regions.results, stream.memory() + regions.results, result_bytes);
    stream.mark(3);
    stream.wait(3);
    return {stream.time_of(1), stream.time_of(2)};
  }

  /// Uploads it for the first lane that asks. Items of other types may need it in another form.
  const Resident& resident(Stream& stream, const Arrangement& arrangement, int side, const Tensor& tensor) {
    const std::lock_guard lock(mutex_);
    const std::tuple form(side, arrangement.precision, arrangement.types[1 - side].dtype == DType::u8);
    if (const auto known = residents_.find(form); known != residents_.end()) return known->second;
    const Bytes packed = Bytes::allocate(arrangement.factors[side].bytes());
    Resident uploaded{DeviceMemory(packed.size()), pack(arrangement, side, tensor, packed.data())};
    stream.upload(uploaded.memory.address(), packed.data(), packed.size());
    stream.mark(0);
    stream.wait(0);
    return residents_.emplace(form, std::move(uploaded)).first->second;
  }

  Card& card_;
  const Work& work_;
  ProgramOptions options_;
  std::mutex mutex_;
  std::map<std::tuple<int, Precision, bool>, Resident> residents_;
};

/// Streams belong to the card, so that its memory follows the chunks in flight and not the number of jobs.
class MatmulLane final : public Lane {
 public:
  explicit MatmulLane(MatmulProgram& program) : program_(program) {}
  ChunkResult run(const Chunk& chunk) override { return program_.run(chunk); }

 private:
  MatmulProgram& program_;
};

std::unique_ptr<Lane> MatmulProgram::open_lane(int /*index*/) { return std::make_unique<MatmulLane>(*this); }

}  // namespace

std::unique_ptr<Program> make_program(Card& card, const Work& work, const ProgramOptions& options) {
  return std::make_unique<MatmulProgram>(card, work, options);
}

}  // namespace triroute::cublas
