// What a kernel job means, on any device: the user's OpenCL C, the arrays that it works on and the steps to take.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "work/expression.hpp"
#include "work/item.hpp"
#include "work/work.hpp"

namespace triroute {
namespace kernel {

/// An expression, and where in the job it stands: "steps[0].global[1]".
struct Formula {
  Expression expression;
  std::string place;
};

/// What one of an expression's names stands for.
struct Variable {
  enum class Source { index, counter, size, extent } source = Source::index;
  int array = 0;
  int axis = 0;  ///< from the end where negative
};

struct Operand {
  std::string name;

  // Set when the job is opened.
  bool shared = false;  ///< every item has the same one
  bool raw = false;     ///< bytes from a .bin file, which a kernel may take as any type
  std::optional<TensorType> typical;
};

struct Buffer {
  std::string name;
  std::string place;
  std::optional<int> like;  ///< the operand that supplies what the next two do not
  std::optional<std::vector<Formula>> shape;
  std::optional<DType> dtype;
};

/// A scalar or a vector within a value that is passed to a kernel.
struct Field {
  DType dtype = DType::f32;
  std::vector<Formula> elements;
  std::size_t offset = 0;
};

/// Arrays are numbered with the operands first and then the buffers.
struct Argument {
  enum class Form {
    array,
    raw_array,  ///< whose elements are not checked against the parameter's
    local,      ///< the one field gives its bytes
    number,     ///< the one field takes the parameter's type
    value,      ///< one field
    structure,
  };
  Form form = Form::array;
  std::string place;
  int array = 0;
  std::vector<Field> fields;
  std::size_t size = 0;  ///< of a value or a structure, padded as OpenCL C pads it
};

struct Launch {
  std::string kernel;
  std::string place;
  std::vector<Formula> global;
  std::vector<Formula> local;  ///< this and `offset` are empty, or as long as `global`
  std::vector<Formula> offset;
  std::vector<Argument> arguments;
  bool follows_loop = false;  ///< some of its numbers depend on a counter
};

struct Step;

struct Repeat {
  Formula count;
  int counter = 0;          ///< a variable
  std::optional<int> flag;  ///< an array: a pass that leaves it all zero is the last
  std::vector<Step> steps;
};

struct Swap {
  int first = 0;
  int second = 0;
};

struct Fill {
  int array = 0;
  Formula value;
};

struct Step {
  std::variant<int, Repeat, Swap, Fill> action;  ///< a number is one of the launches
};

}  // namespace kernel

struct KernelRecipe {
  std::vector<std::string> sources;  ///< these two are absolute
  std::vector<std::string> include_folders;
  std::string options;  ///< for the compiler, without the folders

  std::vector<kernel::Operand> operands;
  std::vector<kernel::Buffer> buffers;
  std::vector<kernel::Variable> variables;
  std::vector<kernel::Launch> launches;
  std::vector<kernel::Step> steps;
  std::vector<int> results;
  std::optional<kernel::Formula> flops;
  std::optional<kernel::Formula> bytes;

  // Set when the job is opened.
  std::string text;        ///< the sources with all that they include
  std::uint64_t hash = 0;  ///< of the files' content and the job's keys

  int arrays() const { return static_cast<int>(operands.size() + buffers.size()); }
  const std::string& array_name(int array) const;
};

/// Nothing for work of another kind.
const KernelRecipe* recipe_of(const Work& work);

/// The distinct kernels that it launches.
std::vector<std::string> operation_names(const KernelRecipe& recipe);

/// What an item with the typical operands asks of a device; its operations and bytes are NaN unless the job states
/// them. Nothing where the results' types cannot be known beforehand. Throws Error, naming the key at fault.
std::optional<Demand> demand_of(const KernelRecipe& recipe);

/// f64 where any array is.
Precision precision_of(const KernelRecipe& recipe);

bool is_raw_file(std::string_view path);

/// A .npy file's array, or a .bin file's bytes. `path` is empty for what a command printed. Throws Error.
Tensor decode_kernel_input(const KernelRecipe& recipe, std::string_view path, const Bytes& content);

}  // namespace triroute
