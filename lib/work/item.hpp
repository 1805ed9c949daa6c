#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/tensor.hpp"

namespace triroute {

/// Where a processed image lies in its source: a point (x, y) of the source lands at
/// (xx * x + xy * y + offset_x, yx * x + yy * y + offset_y). Pixel (0, 0) covers the square from (0, 0) to (1, 1).
struct Geometry {
  std::int64_t source_width = 0;  ///< 0 where the item did not come from an image
  std::int64_t source_height = 0;
  double xx = 1, xy = 0, yx = 0, yy = 1;
  double offset_x = 0, offset_y = 0;
};

/// Data that is still in a file's form: a source file, or what a command made.
struct Blob {
  std::string path;  ///< absolute; empty where the content is in `bytes`
  Bytes bytes;
  std::shared_ptr<void> lease;  ///< deletes a temporary file once the last copy is gone

  /// Reads the file, where the content is in one. Throws Error.
  Bytes content() const;
};

/// A new file in `folder` that lasts as long as the blob. Throws Error.
Blob temporary_blob(const std::string& folder, std::string_view suffix, std::span<const Bytes> content);

/// One item on its way into or out of a job.
struct Item {
  std::vector<Tensor> tensors;       ///< the operands, or the outputs, in the job's order
  std::shared_ptr<const Blob> blob;  ///< in place of tensors, into and out of commands
  Geometry geometry;
  std::string error;          ///< why this item has no data
  bool failed_check = false;  ///< the error is a `check` command's answer, not a malfunction

  bool ok() const { return error.empty(); }
  /// The bytes that it holds in memory.
  std::size_t footprint() const;
};

}  // namespace triroute
