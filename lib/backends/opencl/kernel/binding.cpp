#include "backends/opencl/kernel/binding.hpp"

#include "core/text.hpp"

namespace triroute::opencl {
namespace {

using Form = kernel::Argument::Form;

/// Integers of one size differ only in how they are read, and halves are often passed as their bits.
bool interchangeable(DType given, DType taken) {
  if (given == taken || (given == DType::f16 && taken == DType::u16)) return true;
  return !is_floating(given) && !is_floating(taken) && size_of(given) == size_of(taken);
}

/// "f32", "3 x u32".
std::string manifest_name(DType element, std::size_t length) {
  return length == 1 ? std::string(name_of(element)) : fmt::format("{} x {}", length, name_of(element));
}

std::string example_of(const ValueType& type) {
  if (!type.element) return R"({"struct": [...]})";
  return fmt::format(R"({{"{}": {}}})", name_of(*type.element), type.length == 1 ? "..." : "[...]");
}

}  // namespace

std::string declaration_of(const Parameter& parameter) {
  constexpr auto kSpaces = keywords("", "__global ", "__constant ", "__local ");
  return fmt::format("{}{}{} {}", kSpaces[static_cast<int>(parameter.space)],
                     parameter.is_const && parameter.space == AddressSpace::global ? "const " : "", parameter.type,
                     parameter.name);
}

Binding::Binding(const kernel::Argument& argument, const Parameter& parameter, ValueType type, std::string kernel)
    : argument_(argument),
      parameter_(parameter),
      type_(type),
      kernel_(std::move(kernel)),
      value_(argument.form == Form::number ? type.size : argument.size) {
  if (const std::string cause = misfit(); !cause.empty()) throw Error("{}: {}", argument.place, complaint(cause));
}

bool Binding::is_array() const { return argument_.form == Form::array || argument_.form == Form::raw_array; }

bool Binding::may_write(int array) const {
  return is_array() && argument_.array == array && parameter_.space == AddressSpace::global && !parameter_.is_const;
}

std::string Binding::complaint(const std::string& cause) const {
  return fmt::format("{} takes `{}`{}", kernel_, declaration_of(parameter_), cause);
}

std::string Binding::misfit() const {
  if (is_opaque(parameter_)) return ", but images and samplers are not supported; take a __global pointer";
  const bool is_local = argument_.form == Form::local;
  const char* const given = is_array() ? "an array" : is_local ? "local memory" : "a value";
  if (parameter_.space == AddressSpace::local)
    return is_local ? "" : fmt::format(R"(, but is given {}; write {{"local": BYTES}})", given);
  if (parameter_.space != AddressSpace::by_value)
    return is_array() ? "" : fmt::format(", but is given {}; name an operand or a buffer", given);
  if (is_array() || is_local) return fmt::format(", but is given {}; write {}", given, example_of(type_));
  if (argument_.form == Form::number)
    return type_.element && type_.length == 1 ? "" : ", but is given a bare number; write " + example_of(type_);

  const kernel::Field& field = argument_.fields.front();
  const bool is_struct = argument_.form == Form::structure;
  const bool fits = type_.element ? !is_struct && interchangeable(field.dtype, *type_.element) &&
                                        field.elements.size() == type_.length
                                  : type_.size == 0 || type_.size == argument_.size;
  if (fits) return {};
  return fmt::format(
      ", which is {}{}, but is given {} of {}; {}",
      type_.element ? manifest_name(*type_.element, type_.length) + " of " : "", counted(type_.size, "byte"),
      is_struct ? "a struct" : manifest_name(field.dtype, field.elements.size()), counted(argument_.size, "byte"),
      is_struct && !type_.element ? "list each member, in order" : "write " + example_of(type_));
}

void Binding::check_array(const kernel::Walk& walk) const {
  const int storage = walk.storage_of(argument_.array);
  const std::optional<TensorType>& array = walk.types()[storage];
  if (!array || argument_.form == Form::raw_array) return;
  const std::vector<kernel::Operand>& operands = walk.recipe().operands;
  const bool is_raw = storage < std::ssize(operands) && operands[storage].raw && array->dtype == DType::u8;
  std::string cause;
  if (!type_.element) {
    if (type_.size == 0 || array->byte_size() % type_.size == 0) return;
    cause = fmt::format("elements of {}, which do not divide the {}", counted(type_.size, "byte"),
                        counted(array->byte_size(), "byte"));
  } else if (!is_raw && !interchangeable(array->dtype, *type_.element)) {
    cause = fmt::format("{} elements of {}, not the {} elements of {}", name_of(*type_.element),
                        counted(size_of(*type_.element), "byte"), name_of(array->dtype),
                        counted(size_of(array->dtype), "byte"));
  } else if (!is_raw && type_.length == 3 && array->shape.size() > 1 && array->shape.back() == 3) {
    cause = "vectors that OpenCL pads to 4 elements, not the rows of 3";
  } else {
    return;
  }
  const std::string& name = walk.recipe().array_name(argument_.array);
  walk.fail(argument_.place,
            complaint(fmt::format(
                R"(: {0} in "{1}", which is {2}; change one of them, or pass {{"raw": "{1}"}} if this is meant)", cause,
                name, to_string(*array))));
}

std::size_t Binding::settle(const kernel::Walk& walk, cl::Kernel& kernel, cl_uint index) {
  if (argument_.form == Form::local) {
    const std::size_t bytes = walk.whole(argument_.fields.front().elements.front(), 1).value_or(1);
    // A size that the device refuses is reported with the launch's total.
    clSetKernelArg(kernel(), index, bytes, nullptr);
    return bytes;
  }
  for (const kernel::Field& field : argument_.fields) {
    const DType dtype = type_.element.value_or(field.dtype);
    for (std::size_t i = 0; i < field.elements.size(); ++i) {
      walk.write(field.elements[i], field.dtype == DType::f16 ? DType::f16 : dtype,
                 &value_[field.offset + i * size_of(dtype)]);
    }
  }
  if (clSetKernelArg(kernel(), index, value_.size(), value_.data()) != CL_SUCCESS)
    walk.fail(argument_.place, complaint(", and the driver refuses " + counted(value_.size(), "byte") + " for it"));
  return 0;
}

}  // namespace triroute::opencl
