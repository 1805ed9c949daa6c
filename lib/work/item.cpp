#include "work/item.hpp"

#include "io/file.hpp"

namespace triroute {

Bytes Blob::content() const { return path.empty() ? bytes : read_file(path); }

std::size_t Item::footprint() const {
  std::size_t size = sizeof(Item) + (blob ? sizeof(Blob) + blob->bytes.size() + blob->path.size() : 0);
  for (const Tensor& tensor : tensors) size += sizeof(Tensor) + tensor.bytes.size();
  return size;
}

}  // namespace triroute
