#include "backends/onednn/matmul/matmul_program.hpp"

#include <algorithm>
#include <cstring>
#include <deque>

#include "backends/onednn/matmul/blas.hpp"
#include "backends/onednn/matmul/multiplier.hpp"
#include "core/clock.hpp"
#include "core/quantity.hpp"
#include "work/matmul_elements.hpp"

namespace triroute::onednn {
namespace {

/// Rows enough to repay reading a shared b once.
constexpr std::int64_t kRowsWorthStacking = 128;
constexpr double kOperationsWorthAThread = 2e7;
constexpr std::size_t kShapesKept = 8;

/// How many items' rows of a are multiplied by a shared b together.
std::int64_t stack_height(const MatmulWork& work, const Product& product, std::int64_t items) {
  if (!work.shared_b || work.shared_a || product.transpose_a || element_count(product.batch_b) != 1) return 1;
  return std::clamp<std::int64_t>(
      kRowsWorthStacking / std::max<std::int64_t>(1, product.rows * element_count(product.batch)), 1, items);
}

/// Of several items whose operands a are laid end to end.
Product stacked(Product product, std::int64_t height) {
  if (height == 1) return product;
  product.rows *= height * element_count(product.batch);
  product.batch = product.batch_a = product.batch_b = {};
  product.result.shape.insert(product.result.shape.begin(), height);
  return product;
}

class MatmulLane final : public Lane {
 public:
  MatmulLane(const Work& work, const ProgramOptions& options, WeightStore& store)
      : work_(work), matmul_(std::get<MatmulWork>(work.action)), options_(options), store_(store) {}

  ChunkResult run(const Chunk& chunk) override {
    use_threads(options_.threads);
    ChunkResult result{.items = std::vector<Item>(chunk.items.size())};
    for (std::size_t first = 0, count = 1; first < chunk.items.size(); first += count) {
      const std::span<const Item> rest = std::span(chunk.items).subspan(first);
      count = 1;
      try {
        Variant& variant = variant_for(rest.front(), result);
        while (count < std::min<std::size_t>(variant.height, rest.size()) && variant.suits(rest[count])) ++count;
        multiply(variant, rest.first(count), std::span(result.items).subspan(first, count));
      } catch (const Error& error) {
        std::ranges::fill(std::span(result.items).subspan(first, count), Item{.error = error.what()});
      } catch (const dnnl::error& error) {
        throw Error("oneDNN: {}", error.what());
      }
    }
    return result;
  }

 private:
  struct Variant {
    std::vector<TensorType> types;
    std::int64_t height;
    Multiplier multiplier;

    bool suits(const Item& item) const {
      return std::ranges::equal(types, item.tensors, [](const TensorType& type, const Tensor& tensor) {
        return type.dtype == tensor.dtype && type.shape == tensor.shape;
      });
    }
  };

  Variant& variant_for(const Item& item, ChunkResult& result) {
    const auto known = std::ranges::find_if(variants_, [&](const Variant& variant) { return variant.suits(item); });
    if (known != variants_.end()) return *known;

    const double began = steady_seconds();
    std::vector<TensorType> types;
    std::ranges::transform(item.tensors, std::back_inserter(types), &Tensor::type);
    const Product product = product_of(matmul_, types);
    if (product.result.byte_size() > options_.memory_limit) {
      throw Error("the product, {}, is over the memory budget of {}; raise --memory", to_string(product.result),
                  format_quantity(options_.memory_limit, "B"));
    }
    const std::int64_t height = options_.one_at_a_time ? 1 : stack_height(matmul_, product, work_.items);
    Multiplier multiplier(matmul_, types[0], types[1], stacked(product, height),
                          arithmetic_for(work_, options_.precision, product), options_.threads);
    multiplier.set_up(item.tensors[0], item.tensors[1], store_);
    if (variants_.size() == kShapesKept) variants_.pop_front();
    result.one_off_time += steady_seconds() - began;
    return variants_.emplace_back(Variant{std::move(types), height, std::move(multiplier)});
  }

  static void multiply(Variant& variant, std::span<const Item> items, std::span<Item> results) {
    Tensor a = items.front().tensors[0];
    if (variant.height > 1) {
      const std::size_t size = a.bytes.size();
      a.shape.insert(a.shape.begin(), variant.height);
      a = Tensor::allocate(a.dtype, a.shape);
      for (std::size_t i = 0; i < items.size(); ++i)
        std::memcpy(a.bytes.data() + i * size, items[i].tensors[0].bytes.data(), size);
      std::memset(a.bytes.data() + items.size() * size, 0, a.bytes.size() - items.size() * size);
    }
    const Tensor all = variant.multiplier.multiply(a, items.front().tensors[1]);
    for (std::size_t i = 0; i < items.size(); ++i) {
      const Tensor& product = results[i].tensors.emplace_back(variant.height > 1 ? all.row(i) : all);
      if (items[i].tensors.size() > 2) add_to(product, items[i].tensors[2]);
    }
  }

  const Work& work_;
  const MatmulWork& matmul_;
  const ProgramOptions& options_;
  WeightStore& store_;
  std::deque<Variant> variants_;
};

class MatmulProgram final : public Program {
 public:
  MatmulProgram(const Work& work, ProgramOptions options, WeightStore& store)
      : work_(work), options_(std::move(options)), store_(store) {}
  std::unique_ptr<Lane> open_lane(int /*index*/) override {
    return std::make_unique<MatmulLane>(work_, options_, store_);
  }

 private:
  const Work& work_;
  ProgramOptions options_;
  WeightStore& store_;
};

}  // namespace

Support matmul_support(const Work& work, Precision precision, int cores) {
  if (precision == Precision::tf32) return {{"matmul: oneDNN has no tf32 arithmetic on this processor"}};
  if (!work.demand) return {.implementation = "chosen for each item"};
  const auto& matmul = std::get<MatmulWork>(work.action);
  const std::vector<TensorType>& types = *work.typical_input;
  const Product product = product_of(matmul, types);
  Support support{.batch = stack_height(matmul, product, work.items)};
  const std::int64_t cores_each = cores / work.items;
  const double threads = std::min<double>(cores_each, work.demand->operations / kOperationsWorthAThread);
  support.cores_per_lane = std::max(1, static_cast<int>(threads));
  use_threads(support.cores_per_lane);
  const Multiplier multiplier(matmul, types[0], types[1], stacked(product, support.batch),
                              arithmetic_for(work, precision, product), support.cores_per_lane);
  support.implementation = multiplier.implementation();
  if (multiplier.needs_blas() && !blas_obstacle().empty()) support.obstacles.push_back(blas_obstacle());
  return support;
}

std::unique_ptr<Program> make_matmul_program(const Work& work, const ProgramOptions& options, WeightStore& store) {
  return std::make_unique<MatmulProgram>(work, options, store);
}

}  // namespace triroute::onednn
