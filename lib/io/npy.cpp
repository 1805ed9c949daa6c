#include "io/npy.hpp"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <memory>

#include "core/text.hpp"

namespace triroute {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr auto kTypeCodes = keywords("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1");

/// The text that follows `key` and its colon in the header's Python dict.
std::string_view value_of(std::string_view dict, std::string_view key) {
  const std::size_t colon = dict.find(':', dict.find(key));
  if (colon == std::string_view::npos) throw Error("the .npy header has no '{}'", key);
  return trim(dict.substr(colon + 1));
}

Shape parse_shape(std::string_view text) {
  if (!text.starts_with('(')) throw Error("the .npy header's shape is damaged");
  Shape shape;
  for (text = trim(text.substr(1)); !text.starts_with(')');) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    if (error != std::errc() || shape.size() > 32) throw Error("the .npy header's shape is damaged");
    text.remove_prefix(std::min(text.find_first_not_of("L, ", end - text.data()), text.size()));
  }
  return shape;
}

void copy_from_fortran_order(const Bytes& data, const Tensor& out) {
  const std::size_t size = size_of(out.dtype);
  const std::size_t rank = out.shape.size();
  Shape stride(rank, static_cast<std::int64_t>(size));
  for (std::size_t axis = 1; axis < rank; ++axis) stride[axis] = stride[axis - 1] * out.shape[axis - 1];
  Shape position(rank, 0);
  std::int64_t from = 0;
  for (std::size_t to = 0; to < out.bytes.size(); to += size) {
    std::memcpy(out.bytes.data() + to, data.data() + from, size);
    for (std::size_t axis = rank; axis-- > 0;) {
      from += stride[axis];
      if (++position[axis] < out.shape[axis]) break;
      from -= stride[axis] * std::exchange(position[axis], 0);
    }
  }
}

}  // namespace

bool is_npy(std::string_view start) { return start.starts_with(kMagic); }

NpyHeader read_npy_header(std::string_view start, std::uint64_t file_size) {
  if (!is_npy(start) || start.size() < 12) throw Error("not a .npy file; write it with numpy.save");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) throw Error(".npy version {} is not known; versions 1 to 3 are", version);
  const std::size_t length_size = version == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, start.data() + 8, length_size);
  NpyHeader header{.data_offset = 8 + length_size + length};
  if (header.data_offset > start.size()) throw Error("the .npy header is cut short");
  const std::string_view dict = start.substr(8 + length_size, length);

  std::string_view descr = value_of(dict, "descr");
  if (descr.size() < 4 || descr.starts_with('[')) throw Error("a structured .npy array is not read; save a plain one");
  descr = descr.substr(1, descr.find(descr[0], 1) - 1);
  const auto code =
      std::ranges::find(kTypeCodes, descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size())));
  if (code == kTypeCodes.end()) {
    throw Error("the .npy type '{}' is not read; convert it with astype to a float, integer or bool type",
                descr.substr(0, 16));
  }
  header.type = {static_cast<DType>(code - kTypeCodes.begin()), parse_shape(value_of(dict, "shape"))};
  header.big_endian = descr.starts_with('>');
  header.fortran_order = value_of(dict, "fortran_order").starts_with("True");
  if (header.data_offset + header.type.byte_size() > file_size) {
    throw Error("the .npy file is cut short: {} needs {} bytes of data, found {}", to_string(header.type),
                header.type.byte_size(), file_size - header.data_offset);
  }
  return header;
}

Tensor npy_tensor(const NpyHeader& header, const Bytes& data) {
  const std::size_t size = size_of(header.type.dtype);
  const bool aligned = reinterpret_cast<std::uintptr_t>(data.data()) % size == 0;
  if (!header.fortran_order && !header.big_endian && aligned) return {header.type.dtype, header.type.shape, data};
  Tensor out = Tensor::allocate(header.type.dtype, header.type.shape);
  if (header.fortran_order) {
    copy_from_fortran_order(data, out);
  } else {
    std::memcpy(out.bytes.data(), data.data(), data.size());
  }
  for (std::size_t at = 0; header.big_endian && at < data.size(); at += size) {
    std::reverse(out.bytes.data() + at, out.bytes.data() + at + size);
  }
  return out;
}

Tensor decode_npy(const Bytes& file) {
  const NpyHeader header = read_npy_header(file.view(), file.size());
  return npy_tensor(header, file.slice(header.data_offset, header.type.byte_size()));
}

std::string npy_header(const TensorType& type) {
  std::string dict = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 size_of(type.dtype) == 1 ? '|' : '<', kTypeCodes[static_cast<int>(type.dtype)],
                                 fmt::join(type.shape, ", "), type.shape.size() == 1 ? "," : "");
  const std::size_t room_to_grow = type.shape.empty() ? 0 : 21 - fmt::formatted_size("{}", type.shape[0]);
  const std::size_t length = (10 + dict.size() + room_to_grow + 1 + 63) / 64 * 64 - 10;
  dict.resize(length - 1, ' ');
  return fmt::format("{}\x01{}{}{}{}\n", kMagic, '\0', static_cast<char>(length % 256), static_cast<char>(length / 256),
                     dict);
}

std::vector<Bytes> encode_npy(const Tensor& tensor) { return {Bytes(npy_header(tensor.type())), tensor.bytes}; }

void write_npz(const std::string& path, std::span<const std::string> names, std::span<const Tensor> tensors) {
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(zip_open(path.c_str(), ZIP_CREATE | ZIP_EXCL, nullptr), zip_discard);
  if (!archive) throw Error("cannot create {}: {}", path, errno_text());
  const auto check = [&](bool succeeded) {
    if (!succeeded) throw Error("cannot write {}: {}", path, zip_strerror(archive.get()));
  };
  std::vector<std::string> headers;
  headers.reserve(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    std::string& header = headers.emplace_back(npy_header(tensors[i].type()));
    const std::array<zip_buffer_fragment_t, 2> parts{
        {{reinterpret_cast<zip_uint8_t*>(header.data()), header.size()},
         {tensors[i].elements<zip_uint8_t>().data(), tensors[i].bytes.size()}}};
    zip_source_t* source = zip_source_buffer_fragment(archive.get(), parts.data(), parts.size(), 0);
    const zip_int64_t entry = zip_file_add(archive.get(), (names[i] + ".npy").c_str(), source, ZIP_FL_ENC_UTF_8);
    if (entry < 0) zip_source_free(source);
    check(entry >= 0 && zip_set_file_compression(archive.get(), entry, ZIP_CM_STORE, 0) == 0);
    // A fixed date (2000-01-02) keeps the bytes the same from run to run.
    check(zip_file_set_mtime(archive.get(), entry, 946'771'200, 0) == 0);
  }
  check(zip_close(archive.get()) == 0);
  std::ignore = archive.release();
}

}  // namespace triroute
