// The benchmark's peer for matrix products: oneDNN and nothing else, as its expert user would call it.
// bare_matmul A.npy B.npy PRECISION COUNT prints the seconds that COUNT products take, and the sum of one's elements.
#include <cstdio>
#include <numeric>

#include "backends/onednn/library.hpp"
#include "core/clock.hpp"
#include "io/file.hpp"
#include "io/npy.hpp"

using namespace triroute;
using namespace triroute::onednn;

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const Tensor a = decode_npy(Bytes(read_text(argv[1])));
  const Tensor b = decode_npy(Bytes(read_text(argv[2])));
  const DataType type = data_type(*parse_keyword<Precision>(argv[3]));
  const int count = std::stoi(argv[4]);
  const auto plain = [](const Shape& shape, DataType elements) {
    return describe(nn::Layout::row_major(shape), elements);
  };
  const bool bytes = type == DataType::s8;
  const Tensor result = Tensor::allocate(bytes ? DType::i32 : DType::f32, {a.shape[0], b.shape[1]});

  const double began = steady_seconds();
  const dnnl::primitive_desc description = ask_matmul(plain(a.shape, type), any_layout(b.shape, type), {},
                                                      plain(result.shape, bytes ? DataType::s32 : DataType::f32));
  const dnnl::primitive product(description);
  dnnl::stream stream(engine());
  dnnl::memory given_a(plain(a.shape, data_type(a.dtype)), engine(), a.bytes.data());
  dnnl::memory given_b(plain(b.shape, data_type(b.dtype)), engine(), b.bytes.data());
  const bool narrows = data_type(a.dtype) != type;
  dnnl::memory left = narrows ? dnnl::memory(description.src_desc(0), engine()) : given_a;
  dnnl::memory right(description.weights_desc(0), engine());
  dnnl::reorder(given_b, right).execute(stream, given_b, right);
  const dnnl::reorder narrow(given_a, left);
  const std::unordered_map<int, dnnl::memory> arguments{
      {DNNL_ARG_SRC, left},
      {DNNL_ARG_WEIGHTS, right},
      {DNNL_ARG_DST, {description.dst_desc(0), engine(), result.bytes.data()}},
      {DNNL_ARG_SCRATCHPAD, {description.scratchpad_desc(), engine()}}};
  for (int i = 0; i < count; ++i) {
    if (narrows) narrow.execute(stream, given_a, left);
    product.execute(stream, arguments);
  }
  stream.wait();
  const double seconds = steady_seconds() - began;

  const auto sum = [](auto values) { return std::accumulate(values.begin(), values.end(), 0.0); };
  std::printf("%.6f %.17g\n", seconds, bytes ? sum(result.elements<std::int32_t>()) : sum(result.elements<float>()));
}
