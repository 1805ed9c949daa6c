// A library that does the large products on one unit.
#pragma once

#include "backends/opencl/conveyor.hpp"
#include "backends/opencl/model/plan.hpp"

namespace triroute::opencl::model {

/// A failure of the device, its driver or a library, which no item is to blame for.
struct DeviceFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The buffers of a Multiplication.
struct GemmBuffers {
  cl_mem left, right, result;
};

class Gemm {
 public:
  virtual ~Gemm() = default;
  /// Compiles what `product` will need. For one thread at a time.
  virtual void compile(const Multiplication& product) = 0;
  /// Enqueues it. `scratch` takes the library's own copies. Lanes may call this at the same time.
  virtual void multiply(Conveyor& conveyor, const Multiplication& product, const GemmBuffers& buffers,
                        GrowingBuffer& scratch) const = 0;

 protected:
  /// Multiplies two small matrices whose product is known, and throws DeviceFailure for any other answer.
  void try_out(const Unit& unit, DType dtype) const;
};

/// Both throw DeviceFailure where the library is missing, or does not accept the device.
std::unique_ptr<Gemm> make_clblast(const Unit& unit);
std::unique_ptr<Gemm> make_onednn_gemm(const Unit& unit);

inline std::unique_ptr<Gemm> make_gemm(const Unit& unit, Library library) {
  return library == Library::clblast ? make_clblast(unit) : make_onednn_gemm(unit);
}

}  // namespace triroute::opencl::model
