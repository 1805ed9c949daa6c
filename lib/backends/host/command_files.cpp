#include "backends/host/command_files.hpp"

#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "core/json_text.hpp"
#include "io/file.hpp"
#include "io/npy.hpp"
#include "io/temporary.hpp"
#include "work/result_path.hpp"

namespace triroute {

std::string CommandFiles::value_of(Placeholder placeholder) {
  const auto [value, is_new] = values_.try_emplace(placeholder);
  if (is_new) value->second = make(placeholder);
  return value->second;
}

std::string CommandFiles::make(Placeholder placeholder) {
  switch (placeholder) {
    case Placeholder::input:
      return input_file(0);
    case Placeholder::output:
      return output_file(0);
    case Placeholder::inputs:
      return list_file(&CommandFiles::input_file);
    case Placeholder::outputs:
      return list_file(&CommandFiles::output_file);
    case Placeholder::meta:
      return meta_file();
    case Placeholder::results:
      return options_.results_folder;
    default:
      return describe_item(placeholder, chunk_.indices.front(), chunk_.names.front().path);
  }
}

std::string CommandFiles::temporary(std::string_view suffix, std::span<const Bytes> content) {
  const Blob file = temporary_blob(options_.scratch_folder, suffix, content);
  leases_.push_back(file.lease);
  return file.path;
}

std::string CommandFiles::input_file(std::size_t position) {
  const Item& item = chunk_.items[position];
  if (item.blob && !item.blob->path.empty() && !item.blob->lease) return item.blob->path;
  if (item.blob && item.blob->path.empty()) return temporary(options_.input_extension, {&item.blob->bytes, 1});
  if (item.blob) {
    // Tools such as gzip change their input, and other jobs may have yet to read this result.
    std::string copy = unique_path(options_.scratch_folder, options_.input_extension);
    leases_.push_back(remove_later(copy));
    std::error_code failure;
    std::filesystem::copy(item.blob->path, copy, std::filesystem::copy_options::recursive, failure);
    if (failure) throw Error("cannot copy its input: {}", failure.message());
    return copy;
  }
  if (item.tensors.empty()) return chunk_.names[position].path;
  if (options_.input_names.empty()) return temporary(".npy", encode_npy(item.tensors.front()));
  std::string path = unique_path(options_.scratch_folder, ".npz");
  leases_.push_back(remove_later(path));
  write_npz(path, options_.input_names, item.tensors);
  return path;
}

std::string CommandFiles::output_file(std::size_t position) {
  // Tools choose a format by the extension, so the temporary file ends as the published one will.
  const std::string name = describe_item(Placeholder::name, 0, chunk_.names[position].output);
  constexpr std::size_t kLongestSuffix = 100;
  const std::string path =
      unique_path(options_.scratch_folder, "-" + name.substr(name.size() - std::min(name.size(), kLongestSuffix)));
  outputs_.push_back({.path = path, .lease = remove_later(path)});
  return path;
}

std::string CommandFiles::list_file(std::string (CommandFiles::*file_of)(std::size_t)) {
  std::string lines;
  for (std::size_t position = 0; position < chunk_.items.size(); ++position) {
    const std::string path = (this->*file_of)(position);
    if (path.find('\n') != std::string::npos)
      throw Error("the name {} holds a line break, so it cannot go in a list; rename it", path);
    lines += path + '\n';
  }
  const Bytes content(std::move(lines));
  return temporary(".txt", {&content, 1});
}

std::string CommandFiles::meta_file() {
  const ItemName& name = chunk_.names.front();
  const Geometry& at = chunk_.items.front().geometry;
  const std::string image =
      at.source_width == 0
          ? R"("size": null, "scale": null, "offset": null, "matrix": null)"
          : fmt::format(
                R"("size": [{}, {}], "scale": [{}, {}], "offset": [{}, {}], "matrix": [[{}, {}, {}], [{}, {}, {}]])",
                at.source_width, at.source_height, std::hypot(at.xx, at.xy), std::hypot(at.yx, at.yy), at.offset_x,
                at.offset_y, at.xx, at.xy, at.offset_x, at.yx, at.yy, at.offset_y);
  const Bytes content(fmt::format(R"({{"index": {}, "name": {}, "path": {}, {}}})"
                                  "\n",
                                  chunk_.indices.front(), json_quoted(name.path),
                                  name.source.empty() ? "null" : json_quoted(name.source), image));
  return temporary(".json", {&content, 1});
}

std::vector<Item> CommandFiles::results(Blob standard_output) {
  const bool wrote_files = !outputs_.empty();
  if (!wrote_files) outputs_.push_back(std::move(standard_output));
  std::vector<Item> items(chunk_.items.size());
  for (std::size_t position = 0; position < items.size(); ++position) {
    // A batch's one result goes with its first item.
    Blob blob = position < outputs_.size() ? std::move(outputs_[position]) : Blob();
    if (!blob.path.empty() && access(blob.path.c_str(), F_OK) != 0) {
      const Item missing{.error =
                             fmt::format("{}: it ended without writing its {{output}}", work_.argv.front().text())};
      if (outputs_.size() < items.size()) return std::vector(items.size(), missing);
      items[position] = missing;
    } else {
      items[position].blob = std::make_shared<Blob>(std::move(blob));
    }
  }
  return items;
}

}  // namespace triroute
