#include "work/onnx/variants.hpp"

#include <algorithm>
#include <map>

#include "core/clock.hpp"
#include "work/onnx/passes.hpp"
#include "work/onnx/signature.hpp"

namespace triroute::nn {
namespace {

/// Enough for the usual lengths of text, while memory stays flat however many shapes there are.
constexpr std::size_t kMostVariants = 128;

}  // namespace

/// The graph for one type of item.
struct Variants::Variant {
  std::vector<Tensor> inputs;  ///< as items give them; with elements only where those are shared or decide shapes
  std::vector<TensorType> results;
  std::int64_t batch = 1;

  std::mutex compiling;
  std::map<std::int64_t, std::unique_ptr<Executable>> by_batch;
};

/// One chunk's way through the variants.
class Variants::Run {
 public:
  Run(Variants& variants, std::span<const Item> items, const std::function<void(Batch&)>& launch)
      : variants_(variants), items_(items), launch_(launch), outcome_{std::vector<Item>(items.size())} {}

  BatchedRun finish() {
    const std::vector<Group> groups = group_by_type();
    for (const Group& group : groups) {
      const std::int64_t alone = run_in_batches(*group.variant, group.variant->batch, group.members);
      if (groups.size() > 1 && group.variant->batch > 1) outcome_.divergent += alone;
    }
    return std::move(outcome_);
  }

 private:
  /// The positions of the items that one variant suits.
  struct Group {
    std::shared_ptr<Variant> variant;
    std::vector<std::size_t> members;
  };

  template <typename Action>
  decltype(auto) compiling(Action action) {
    const double start = steady_seconds();
    decltype(auto) made = action();
    outcome_.compile_time += steady_seconds() - start;
    return made;
  }

  std::vector<Group> group_by_type() {
    std::vector<Group> groups;
    for (std::size_t i = 0; i < items_.size(); ++i) {
      const std::vector<Tensor>& item = items_[i].tensors;
      outcome_.items[i].geometry = items_[i].geometry;
      auto group = std::ranges::find_if(groups, [&](const Group& one) { return variants_.suits(*one.variant, item); });
      try {
        if (group == groups.end())
          group = groups.insert(group, {compiling([&] { return variants_.variant_for(item); })});
        group->members.push_back(i);
      } catch (const Failure& failure) {
        outcome_.items[i].error = failure.what();
      }
    }
    return groups;
  }

  /// Returns how many items ran one at a time.
  std::int64_t run_in_batches(Variant& variant, std::size_t batch, std::span<const std::size_t> left) {
    std::int64_t alone = 0;
    while (!left.empty()) {
      const auto members = left.first(std::min(batch, left.size()));
      left = left.subspan(members.size());
      if (batch == 1) {
        outcome_.items[members[0]].error = attempt(variant, 1, members).value_or("");
        ++alone;
      } else if (4 * members.size() <= 3 * batch || attempt(variant, batch, members)) {
        // Only a batch that is nearly full is filled up with copies. One that fails is split, to find the item at
        // fault.
        alone += run_in_batches(variant, variants_.compiler_.smaller_batch(batch), members);
      }
    }
    return alone;
  }

  /// Returns what went wrong, if anything.
  std::optional<std::string> attempt(Variant& variant, std::size_t size, std::span<const std::size_t> members) {
    try {
      Batch batch{.executable = *compiling([&] { return &variants_.executable_for(variant, size); }),
                  .count = members.size(),
                  .results = variant.results};
      for (std::size_t place = 0; place < size; ++place)
        batch.items.push_back(&items_[members[std::min(place, members.size() - 1)]]);
      launch_(batch);
      for (std::size_t place = 0; place < members.size(); ++place)
        outcome_.items[members[place]].tensors = std::move(batch.taken[place]);
      return std::nullopt;
    } catch (const Failure& failure) {
      return failure.what();
    }
  }

  Variants& variants_;
  std::span<const Item> items_;
  const std::function<void(Batch&)>& launch_;
  BatchedRun outcome_;
};

void Batch::copy_inputs(std::size_t position, std::byte* target) const {
  for (const Item* item : items) {
    const Bytes& bytes = item->tensors[position].bytes;
    target = std::copy_n(bytes.data(), bytes.size(), target);
  }
}

void Batch::take_output(const std::byte* source) {
  for (std::vector<Tensor>& tensors : taken) {
    const TensorType& type = results[tensors.size()];
    const Bytes& bytes = tensors.emplace_back(Tensor::allocate(type.dtype, type.shape)).bytes;
    std::copy_n(source, bytes.size(), bytes.data());
    source += bytes.size();
  }
}

BatchedRun Variants::run(std::span<const Item> items, const std::function<void(Batch&)>& launch) {
  return Run(*this, items, launch).finish();
}

bool Variants::is_shared(std::size_t position) const { return std::ranges::count(shared_, position) > 0; }

bool Variants::suits(const Variant& variant, std::span<const Tensor> item) const {
  if (item.size() != variant.inputs.size()) return false;
  for (std::size_t i = 0; i < item.size(); ++i) {
    const Tensor& mine = variant.inputs[i];
    if (mine.dtype != item[i].dtype || mine.shape != item[i].shape) return false;
    if (!mine.bytes.empty() && !is_shared(i) && mine.bytes.view() != item[i].bytes.view()) return false;
  }
  return true;
}

Graph Variants::with_shared_bound(Graph graph, std::span<const Tensor> item) const {
  for (std::size_t i = item.size(); i-- > 0;) {
    if (!is_shared(i)) continue;
    Value& value = graph.values[graph.inputs[i]];
    value.constant = Tensor{value.type.dtype, value.type.shape, item[i].bytes};
    graph.inputs.erase(graph.inputs.begin() + static_cast<std::ptrdiff_t>(i));
  }
  return graph;
}

std::shared_ptr<Variants::Variant> Variants::find(std::span<const Tensor> item) {
  const auto found = std::ranges::find_if(variants_, [&](const auto& one) { return suits(*one, item); });
  if (found == variants_.end()) return nullptr;
  variants_.splice(variants_.begin(), variants_, found);
  return *found;
}

std::shared_ptr<Variants::Variant> Variants::variant_for(std::span<const Tensor> item) {
  std::unique_lock lock(mutex_);
  if (auto known = find(item)) return known;
  lock.unlock();

  Graph graph = compiler_.graph_for(item);
  auto variant = std::make_shared<Variant>();
  for (std::size_t i = 0; i < item.size(); ++i) {
    Tensor& input = variant->inputs.emplace_back(item[i]);
    const bool is_fixed = graph.values[graph.inputs[i]].constant.has_value();
    if (!is_shared(i)) input.bytes = is_fixed ? Bytes(std::string(input.bytes.view())) : Bytes();
  }
  variant->results = result_types(graph);
  variant->batch = compiler_.best_batch(with_shared_bound(std::move(graph), item));

  lock.lock();
  if (auto made_meanwhile = find(item)) return made_meanwhile;
  if (variants_.size() == kMostVariants) variants_.pop_back();
  return variants_.emplace_front(std::move(variant));
}

const Executable& Variants::executable_for(Variant& variant, std::int64_t batch) {
  const std::lock_guard lock(variant.compiling);
  std::unique_ptr<Executable>& executable = variant.by_batch[batch];
  if (!executable) {
    Graph graph = with_shared_bound(compiler_.graph_for(variant.inputs), variant.inputs);
    executable = compiler_.compile(batch > 1 ? batched(std::move(graph), batch).value() : std::move(graph));
  }
  return *executable;
}

}  // namespace triroute::nn
