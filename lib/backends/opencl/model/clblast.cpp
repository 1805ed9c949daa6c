// CLBlast, loaded by the worker when it first multiplies: linked in, it would slow the start of every run.
#include <clblast_c.h>
#include <dlfcn.h>

#include <set>

#include "backends/opencl/model/gemm.hpp"

namespace triroute::opencl::model {
namespace {

struct EntryPoints {
  decltype(&CLBlastSgemmWithTempBuffer) sgemm = nullptr;
  decltype(&CLBlastDgemmWithTempBuffer) dgemm = nullptr;
  decltype(&CLBlastSGemmTempBufferSize) sgemm_scratch = nullptr;
  decltype(&CLBlastDGemmTempBufferSize) dgemm_scratch = nullptr;

  EntryPoints() {
    void* const handle = dlopen("libclblast.so.1", RTLD_NOW | RTLD_LOCAL);
    const auto find = [&]<typename Function>(Function& function, const char* name) {
      function = reinterpret_cast<Function>(dlsym(handle, name));
      return function != nullptr;
    };
    if (handle == nullptr || !find(sgemm, "CLBlastSgemmWithTempBuffer") || !find(dgemm, "CLBlastDgemmWithTempBuffer") ||
        !find(sgemm_scratch, "CLBlastSGemmTempBufferSize") || !find(dgemm_scratch, "CLBlastDGemmTempBufferSize")) {
      throw DeviceFailure(fmt::format("large products need CLBlast ({}); install libclblast1", dlerror()));
    }
  }
};

/// A row-major matrix is its own transpose in column-major order.
struct Factor {
  CLBlastTranspose transpose;
  std::size_t offset;
  std::size_t pitch;

  explicit Factor(const nn::Layout& layout)
      : transpose(layout.strides[1] == 1 ? CLBlastTransposeNo : CLBlastTransposeYes),
        offset(layout.offset),
        pitch(layout.strides[layout.strides[1] == 1 ? 0 : 1]) {}
};

void check(CLBlastStatusCode status) {
  if (status != CLBlastSuccess) throw cl::Error(status, "CLBlast's GEMM");
}

class ClBlast final : public Gemm {
 public:
  explicit ClBlast(Unit unit) : unit_(std::move(unit)) {}

  /// It compiles all its kernels for a type at the first call, and keeps them for the life of the process.
  void compile(const Multiplication& product) override {
    if (!compiled_.contains(product.result.dtype)) try_out(unit_, product.result.dtype);
    compiled_.insert(product.result.dtype);
  }

  /// Asks for the transpose of the result, in column-major order: the form that CLBlast writes without a copy.
  void multiply(Conveyor& conveyor, const Multiplication& product, const GemmBuffers& buffers,
                GrowingBuffer& scratch) const override {
    const Factor a(product.right.layout);
    const Factor b(product.left.layout);
    const Factor c(product.result.layout);
    const std::size_t m = product.result.layout.shape[1];
    const std::size_t n = product.result.layout.shape[0];
    const std::size_t k = product.left.layout.shape[1];
    cl_command_queue queue = conveyor.queue()();
    const auto call = [&](auto scratch_size, auto gemm) {
      std::size_t size = 0;
      check(scratch_size(CLBlastLayoutColMajor, a.transpose, b.transpose, m, n, k, a.offset, a.pitch, b.offset, b.pitch,
                         c.offset, c.pitch, &queue, &size));
      cl::Event last;
      check(gemm(CLBlastLayoutColMajor, a.transpose, b.transpose, m, n, k, 1, buffers.right, a.offset, a.pitch,
                 buffers.left, b.offset, b.pitch, 0, buffers.result, c.offset, c.pitch, &queue, &last(),
                 conveyor.reserve(scratch, size)()));
      conveyor.computes_until(last);
    };
    if (product.result.dtype == DType::f64) return call(entry_.dgemm_scratch, entry_.dgemm);
    call(entry_.sgemm_scratch, entry_.sgemm);
  }

 private:
  Unit unit_;
  EntryPoints entry_;
  std::set<DType> compiled_;
};

}  // namespace

std::unique_ptr<Gemm> make_clblast(const Unit& unit) { return std::make_unique<ClBlast>(unit); }

}  // namespace triroute::opencl::model
