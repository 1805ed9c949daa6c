// What `ImageReader` asks of each format. Here an image is as it was stored, before any EXIF orientation.
#pragma once

#include "io/image.hpp"

namespace triroute {

inline constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";
inline constexpr std::string_view kExifSignature{"Exif\0\0", 6};

class ImageDecoder {
 public:
  virtual ~ImageDecoder() = default;
  virtual ImageSize size() const = 0;
  /// The TIFF structure that holds the EXIF tags; empty where there is none.
  virtual std::string_view exif() const = 0;
  virtual bool can_reduce() const = 0;
  /// The bytes that `decode` needs beside its result.
  virtual std::size_t working_memory() const = 0;
  virtual void decode(const DecodeOptions& options, std::uint8_t* result) = 0;
};

std::unique_ptr<ImageDecoder> open_png(std::string_view file);
std::unique_ptr<ImageDecoder> open_jpeg(std::string_view file);

}  // namespace triroute
