#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "work/command.hpp"
#include "work/infer.hpp"
#include "work/matmul.hpp"
#include "work/pixel.hpp"

namespace triroute {

/// The user's OpenCL C and the steps that run it: see work/kernel.hpp.
struct KernelRecipe;
struct KernelWork {
  std::shared_ptr<const KernelRecipe> recipe;
};

struct AbstractWork {};

enum class Kind { command, pixel, infer, matmul, kernel, abstract };
template <>
inline constexpr auto kKeywords<Kind> = keywords("command", "pixel", "infer", "matmul", "kernel", "abstract");

/// What is done to each item of a job: all that a back end needs to know of it.
struct Work {
  std::string job;  ///< the job's id
  std::variant<CommandWork, PixelWork, InferWork, MatmulWork, KernelWork, AbstractWork> action;
  /// The keys of the job that say what `action` is, as canonical JSON with variables filled in.
  /// `read_work` turns it back into `action`, which is how work reaches another process.
  std::string definition;
  /// One item's operands, where they are known beforehand. Other items may differ.
  std::optional<std::vector<TensorType>> typical_input;
  std::int64_t items = 1;
  std::optional<Demand> demand;    ///< of that item
  std::optional<double> estimate;  ///< the user's guess at an item's time, in the machine's unit

  /// The arithmetic that narrows nothing. A model keeps the types that it states, and that is called f32.
  Precision precision = Precision::f32;

  Kind kind() const { return static_cast<Kind>(action.index()); }
  /// Of the typical item; 0 where it is not known.
  double input_bytes() const;
  double result_bytes() const;
};

/// The same for the same work on any machine. A model or a kernel's source counts by its content, not its path.
std::uint64_t work_hash(const Work& work);

/// A pixel chain's ops, a model's operators or the kernels that a job launches; nothing for other work.
std::vector<std::string> operation_names(const Work& work);

}  // namespace triroute
