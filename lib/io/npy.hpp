// NumPy's .npy and .npz files. Errors give the cause; the caller knows the file's name.
#pragma once

#include <span>
#include <string>

#include "core/tensor.hpp"

namespace triroute {

struct NpyHeader {
  TensorType type;
  bool fortran_order = false;
  bool big_endian = false;
  std::size_t data_offset = 0;
};

bool is_npy(std::string_view start);

/// The most of a file's start that `read_npy_header` needs.
inline constexpr std::size_t kLongestNpyHeader = 65536 + 16;

/// Throws Error for a damaged header, a type that is not numeric, or data shorter than the header says.
NpyHeader read_npy_header(std::string_view start, std::uint64_t file_size);

/// The array that `data` holds under `header`, in row-major native order. Shares `data` where it already is.
Tensor npy_tensor(const NpyHeader& header, const Bytes& data);

Tensor decode_npy(const Bytes& file);

/// What precedes the elements. Its length does not depend on the extent of axis 0, so it can be rewritten in place.
std::string npy_header(const TensorType& type);

/// The pieces of a file, to be written one after another.
std::vector<Bytes> encode_npy(const Tensor& tensor);
void write_npz(const std::string& path, std::span<const std::string> names, std::span<const Tensor> tensors);

}  // namespace triroute
