#include "work/item.hpp"

#include "io/file.hpp"
#include "io/temporary.hpp"

namespace triroute {

Bytes Blob::content() const { return path.empty() ? bytes : read_file(path); }

Blob temporary_blob(const std::string& folder, std::string_view suffix, std::span<const Bytes> content) {
  Blob blob{.path = unique_path(folder, suffix)};
  blob.lease = remove_later(blob.path);
  File::create(blob.path).write(0, content);
  return blob;
}

std::size_t Item::footprint() const {
  std::size_t size = sizeof(Item) + (blob ? sizeof(Blob) + blob->bytes.size() + blob->path.size() : 0);
  for (const Tensor& tensor : tensors) size += sizeof(Tensor) + tensor.bytes.size();
  return size;
}

}  // namespace triroute
