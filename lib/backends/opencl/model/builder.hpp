// The state of lowering a graph: where each value lies, and the steps so far.
#pragma once

#include "backends/opencl/model/kernel_call.hpp"

namespace triroute::opencl::model {

/// What adds a step throws Refusal where the device cannot do it.
class Builder {
 public:
  Builder(const nn::Graph& graph, const Limits& limits, bool narrow);

  const nn::Graph& graph() const { return graph_; }
  const Limits& limits() const { return limits_; }
  bool narrows() const { return narrows_; }

  /// Takes `lower`'s result as the node's, or notes its refusal and carries on.
  void lower_node(const nn::Node& node, const std::function<Placed()>& lower);
  Plan finish();

  const Placed& at(nn::ValueId id) const { return places_[id]; }
  /// A product's second operand, with any factors that were folded into it.
  Placed weights_of(const nn::Node& product);
  std::vector<MapStep> epilogue_of(const nn::Node& node) const;

  /// New memory, in a dense layout.
  Placed allocate(DType dtype, const nn::Layout& layout);
  Placed allocate_result(const nn::Node& node, const nn::Layout& layout) {
    return allocate(storage_of(node.output), layout);
  }
  DType storage_of(nn::ValueId id) const;
  bool is_constant(const Placed& placed) const { return plan_.buffers[placed.buffer].constant.has_value(); }

  /// `placed` in that type and dense layout. A constant is copied beforehand, on the host.
  Placed copied(const Placed& placed, DType dtype, const nn::Layout& layout);
  /// The same, unless it is so already.
  Placed arranged(const Placed& placed, DType dtype, const nn::Layout& layout);
  Placed reshaped(const Placed& placed, const Shape& shape);

  /// `from` and the steps' operands broadcast over `to`.
  void add_maps(const Placed& from, std::span<const MapStep> steps, const Placed& to, DType number);
  void add_copy(const Placed& from, const Placed& to);
  /// With at least `work_items`, in groups of the usual size unless `group` gives another.
  void add(const KernelCall& call, std::int64_t work_items, std::size_t group = 0);
  void add(const Multiplication& multiplication);

 private:
  Placed add_constant(DType dtype, const nn::Layout& layout, Constant constant);
  void add_step(Step step);
  void require_room(int buffer) const;
  void share_memory();

  const nn::Graph& graph_;
  const Limits& limits_;
  bool narrows_;
  std::vector<bool> narrow_;
  std::vector<Placed> places_;
  std::vector<std::int64_t> element_counts_;  ///< of each buffer
  std::vector<int> origins_;                  ///< of the node in hand
  Plan plan_;
};

/// The type that holds every value of `dtype`, among the four in which the host does arithmetic too.
DType number_type_for(DType dtype);

/// The given axes of `layout`, from `first` up to `end`, with no offset.
nn::Layout part_of(const nn::Layout& layout, std::size_t first, std::size_t end);

/// Kernels count in 32 bits.
inline constexpr std::int64_t kMostElements = INT32_MAX - 4096;

}  // namespace triroute::opencl::model
