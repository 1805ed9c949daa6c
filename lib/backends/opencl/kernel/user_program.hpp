// A user's program, compiled for one unit, with what its kernels' parameters really are.
#pragma once

#include <optional>

#include "backends/opencl/unit.hpp"
#include "core/tensor.hpp"

namespace triroute::opencl {

/// A parameter's type, or what it points at, with typedefs seen through.
struct ValueType {
  std::optional<DType> element;  ///< nothing for a struct, for void, and where the compiler would not say
  std::size_t length = 1;        ///< of a vector
  std::size_t size = 0;          ///< 0: not known
};

/// Images, samplers and their like, which a manifest has no way to give.
bool is_opaque(const Parameter& parameter);

class UserProgram {
 public:
  /// Throws Error, with the build log where it does not compile.
  UserProgram(Unit unit, const std::string& text, const std::string& options);

  const Unit& unit() const { return unit_; }
  const cl::Program& program() const { return built_.program; }
  const Signatures& signatures() const { return built_.signatures; }
  ValueType type_of(const Parameter& parameter) const;

 private:
  void ask_compiler(const std::string& text, const std::string& options);

  Unit unit_;
  SignedProgram built_;
  std::map<std::string, ValueType> declared_;  ///< the types that the program itself names
};

}  // namespace triroute::opencl
