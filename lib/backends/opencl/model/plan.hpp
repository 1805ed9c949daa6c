// A graph as launches over buffers. Plain values that need no driver, so the main process can say what would run.
#pragma once

#include <functional>
#include <variant>

#include "work/onnx/layout.hpp"

namespace triroute::opencl::model {

enum class Library { clblast, onednn };

/// What lowering knows of a device.
struct Limits {
  std::size_t group = 256;  ///< work items: 256 or 64
  std::size_t largest_buffer = SIZE_MAX;
  std::size_t memory = SIZE_MAX;
  bool has_f64 = true;
  bool is_cpu = false;
  /// oneDNN is given only dense f32 matrices that start their buffers.
  Library library = Library::clblast;
  /// The fewest rows or columns for which the library's several launches beat one of the project's.
  std::int64_t library_side = 64;
};

/// Where a value lies. Its type is that of its storage, which may be narrower than the graph's.
struct Placed {
  DType dtype = DType::f32;
  nn::Layout layout;
  int buffer = 0;

  Placed with(nn::Layout other) const { return {dtype, std::move(other), buffer}; }
};

/// Elements that are known beforehand. Equal `sources` and an equal `recipe` make equal elements.
struct Constant {
  std::vector<Bytes> sources;
  std::string recipe;
  std::function<Bytes()> make;  ///< only while the graph lasts
};

struct Buffer {
  std::size_t size = 0;
  std::optional<Constant> constant;
  int slot = -1;  ///< which of a lane's allocations it takes, unless it is constant
};

/// As in opencl/model_common.cl.
struct Fault {
  enum class Kind : std::int32_t { none, bad_index, division };
  Kind kind = Kind::none;
  std::int32_t extent = 0;
  std::int64_t index = 0;
};
/// Stands for the lane's Fault among a launch's buffers.
inline constexpr int kFaultBuffer = -1;

/// A kernel's argument: a buffer, or the words of a number or a struct.
using Words = std::vector<std::int32_t>;
using Argument = std::variant<int, Words>;

struct Launch {
  std::string kernel;
  std::string_view file;    ///< of opencl/
  std::string definitions;  ///< go before the source, and tell apart every form of every kernel
  std::vector<Argument> arguments;
  std::size_t group = 0;
  std::size_t groups = 0;
};

/// result = left * right, by the library. All are matrices of one type with a stride of 1; the result is row-major.
struct Multiplication {
  Placed left, right, result;
};

struct Step {
  std::variant<Launch, Multiplication> action;
  std::string implementation;
  std::vector<int> origins;  ///< as `Node::origins`

  /// Those that it reads or writes.
  std::vector<int> buffers() const;
};

/// A node that the device cannot do.
struct Refused {
  std::vector<int> origins;
  std::string reason;
};

struct Plan {
  std::vector<Step> steps;
  std::vector<Buffer> buffers;
  std::vector<std::size_t> slot_sizes;
  std::vector<Placed> inputs;   ///< row-major
  std::vector<Placed> outputs;  ///< row-major
  bool may_fault = false;
  std::vector<Refused> refused;  ///< where there is any, the rest is incomplete
};

/// For a fused graph. With `narrow`, weights and the values that only pass between products are stored in f16.
Plan lower(const nn::Graph& graph, const Limits& limits, bool narrow);

}  // namespace triroute::opencl::model
