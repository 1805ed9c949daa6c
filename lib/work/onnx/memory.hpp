// Letting the buffers of a lowered graph share memory where they are never needed together.
#pragma once

#include <climits>
#include <cstddef>
#include <vector>

namespace triroute::nn {

class BufferLives {
 public:
  explicit BufferLives(const std::vector<std::size_t>& sizes);

  /// A negative `buffer` stands for none. A buffer that no step needs gets no memory.
  void needed_at(int step, int buffer);

  struct Block {
    std::vector<std::size_t> offsets;  ///< of each buffer
    std::size_t size = 0;
  };
  Block in_one_block() const;

  /// For devices that limit the size of an allocation: each buffer starts one of several.
  struct Slots {
    std::vector<int> of_buffer;
    std::vector<std::size_t> sizes;
  };
  Slots in_slots() const;

 private:
  struct Life {
    std::size_t size = 0;
    int first = INT_MAX;
    int last = INT_MIN;
  };

  /// Those that are needed at all.
  std::vector<std::size_t> by_birth() const;

  std::vector<Life> lives_;
};

}  // namespace triroute::nn
