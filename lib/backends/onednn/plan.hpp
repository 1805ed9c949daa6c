// A graph made ready to run: steps over one block of memory. Lanes share a plan, and each brings its own block.
#pragma once

#include <functional>

#include "work/onnx/elements.hpp"

namespace dnnl {
struct stream;
}

namespace triroute::onednn {

struct PackedWeights;

/// Where a value lies while a plan runs.
struct Placed {
  DType dtype = DType::f32;
  nn::Layout layout;
  bool narrow = false;  ///< f32 values that are kept in the plan's 16-bit precision
  int buffer = -1;      ///< none for a constant
  Bytes constant;

  /// A type with elements of the right size.
  DType storage() const { return narrow ? DType::u16 : dtype; }
  Placed with(nn::Layout other) const { return {dtype, std::move(other), narrow, buffer, constant}; }
};

/// One run of a plan.
struct Frame {
  std::byte* memory;
  const std::vector<std::size_t>& offsets;
  dnnl::stream& stream;

  nn::View view(const Placed& placed) const;
  std::byte* address(const Placed& placed) const;
  float* floats(const Placed& placed) const { return reinterpret_cast<float*>(address(placed)); }
};

struct Step {
  std::function<void(const Frame&)> run;
  std::string implementation;
  std::vector<int> buffers;  ///< those that it reads or writes
  std::vector<int> origins;  ///< as `Node::origins`
};

struct Plan {
  std::vector<Step> steps;
  std::vector<Placed> inputs;   ///< row-major
  std::vector<Placed> outputs;  ///< row-major
  std::vector<std::size_t> offsets;
  std::size_t memory_size = 0;
  std::vector<std::shared_ptr<const PackedWeights>> to_fill;  ///< before the first run
};

/// Gives each buffer of `plan` an offset, so that those which are never needed together share memory.
void assign_memory(Plan& plan, const std::vector<std::size_t>& buffer_sizes);

}  // namespace triroute::onednn
