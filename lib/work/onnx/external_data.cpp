#include "work/onnx/external_data.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "core/error.hpp"
#include "io/file.hpp"

namespace triroute::nn {
namespace {

namespace fs = std::filesystem;
using Keys = std::map<std::string, std::string>;

std::uint64_t number_at(const Keys& keys, const std::string& key, std::uint64_t otherwise) {
  const auto found = keys.find(key);
  if (found == keys.end()) return otherwise;
  const std::string& text = found->second;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) {
    throw Invalid("expected a number of bytes as its {}, found \"{}\"", key, text);
  }
  return number;
}

bool lies_beneath(const fs::path& file, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
}

fs::path resolve(const fs::path& model, const fs::path& location) {
  if (location.empty() || location.is_absolute() || std::count(location.begin(), location.end(), "..") > 0) {
    throw Invalid("expected a weights file inside the model's folder, found the path \"{}\"", location.string());
  }
  const fs::path named = model.parent_path() / location;
  std::error_code error;
  fs::path file = fs::canonical(named, error);
  if (error) throw Invalid("expected its weights in {}: {}; copy that file too", named.string(), error.message());
  // Model caches link both the model and its weights into one folder of blobs.
  if (!lies_beneath(file, fs::weakly_canonical(model.parent_path())) &&
      !lies_beneath(file, fs::weakly_canonical(model).parent_path())) {
    throw Invalid("expected a weights file inside the model's folder, found that \"{}\" links to {}", location.string(),
                  file.string());
  }
  return file;
}

}  // namespace

Bytes read_external_data(const std::string& model_path, const Keys& keys, std::size_t size) {
  const auto location = keys.find("location");
  const File file = File::open(resolve(fs::absolute(model_path), location == keys.end() ? "" : location->second));
  const std::uint64_t offset = number_at(keys, "offset", 0);
  const std::uint64_t length = number_at(keys, "length", size);
  if (length != size) throw Invalid("expected {} bytes for its shape, found a length of {}", size, length);
  if (offset > file.size() || size > file.size() - offset) {
    throw Invalid("expected {} bytes at offset {} of {}, found a file of {} bytes; it may be cut short", size, offset,
                  file.path(), file.size());
  }
  return file.read(offset, size);
}

}  // namespace triroute::nn
