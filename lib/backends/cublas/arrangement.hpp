// How a product's matrices lie in a card's memory, and which calls multiply them. Nothing here calls CUDA.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "work/work.hpp"

namespace triroute::cublas {

/// An operand's matrices, or the result's, one after another. Each is `lines` runs of `length` elements.
struct Matrices {
  std::int64_t count = 0;
  std::int64_t lines = 0;
  std::int64_t length = 0;
  std::int64_t padded_lines = 0;
  std::int64_t pitch = 0;  ///< from one line to the next, in elements
  int element_size = 0;
  bool along_depth = false;  ///< each line is one side of a dot product
  bool turned = false;       ///< the lines are the tensor's columns, not its rows
  bool shared = false;       ///< by all of the job's items

  std::int64_t stride() const { return padded_lines * pitch; }
  std::size_t bytes() const { return count * stride() * element_size; }
};

struct Arrangement {
  std::vector<TensorType> types;  ///< of the item
  Product product;
  Precision precision = Precision::f32;  ///< of the factors
  std::array<Matrices, 2> factors;       ///< a and b
  Matrices result;

  /// What each item of a chunk adds to the card's memory.
  std::size_t item_bytes() const;
  /// Throws Error where one item and the shared factors cannot fit in so many bytes.
  void require_room(std::uint64_t memory) const;
};

/// Throws Error where the operands do not go together, or cuBLAS cannot count that far.
Arrangement arrange(const Work& work, Precision route, std::vector<TensorType> types);

/// One call: `count` products, whose factors advance by `steps` matrices from `first`, and results by one.
struct Launch {
  std::array<std::int64_t, 2> first{};
  std::array<std::int64_t, 2> steps{};
  std::int64_t result = 0;
  std::int64_t count = 1;
};

/// As few as cover so many items, whose own factors and results lie one item after another.
std::vector<Launch> launches_for(const Arrangement& arrangement, std::int64_t items);

}  // namespace triroute::cublas
