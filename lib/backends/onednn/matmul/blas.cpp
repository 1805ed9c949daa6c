#include "backends/onednn/matmul/blas.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <climits>

#include "core/range.hpp"

namespace triroute::onednn {
namespace {

enum Cblas { kRowMajor = 101, kPlain = 111, kTransposed = 112 };
using Dgemm = void (*)(int order, int transpose_a, int transpose_b, int m, int n, int k, double alpha, const double* a,
                       int lda, const double* b, int ldb, double beta, double* c, int ldc);

/// Loaded on demand: linked in, it would start its threads and slow the start of every run.
struct OpenBlas {
  Dgemm dgemm = nullptr;
  std::string obstacle;

  OpenBlas() {
    void* const library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      obstacle = fmt::format("matmul: this product needs OpenBLAS ({}); install libopenblas0-pthread", dlerror());
      return;
    }
    // The run's own threads share the cores out.
    reinterpret_cast<void (*)(int)>(dlsym(library, "openblas_set_num_threads"))(1);
    dgemm = reinterpret_cast<Dgemm>(dlsym(library, "cblas_dgemm"));
  }
};

const OpenBlas& open_blas() {
  static const OpenBlas kLibrary;
  return kLibrary;
}

}  // namespace

const std::string& blas_obstacle() { return open_blas().obstacle; }

void multiply_with_blas(const Product& product, const Tensor& a, const Tensor& b, const Tensor& result, int threads) {
  if (!blas_obstacle().empty()) throw Error("{}", blas_obstacle());
  const std::int64_t rows = product.rows;
  const std::int64_t depth = product.depth;
  const std::int64_t columns = product.columns;
  if (std::max({rows, depth, columns}) > INT_MAX)
    throw Error("an axis is longer than the {} that a product can have", INT_MAX);
  const std::int64_t matrices = element_count(product.batch);
  const std::int64_t band = divide_up(rows, divide_up(threads, matrices));
  const std::int64_t bands = divide_up(rows, band);
#pragma omp parallel for num_threads(threads)
  for (std::int64_t part = 0; part < matrices * bands; ++part) {
    const std::int64_t matrix = part / bands;
    const std::int64_t first = part % bands * band;
    const double* const left =
        a.elements<double>().data() + broadcast_source(product.batch_a, product.batch, matrix) * rows * depth;
    const double* const right =
        b.elements<double>().data() + broadcast_source(product.batch_b, product.batch, matrix) * depth * columns;
    open_blas().dgemm(kRowMajor, product.transpose_a ? kTransposed : kPlain, product.transpose_b ? kTransposed : kPlain,
                      std::min(band, rows - first), columns, depth, 1,
                      left + (product.transpose_a ? first : first * depth), product.transpose_a ? rows : depth, right,
                      product.transpose_b ? depth : columns, 0,
                      result.elements<double>().data() + (matrix * rows + first) * columns, columns);
  }
}

}  // namespace triroute::onednn
