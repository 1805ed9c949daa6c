#include "work/source.hpp"

#include <algorithm>
#include <cstring>

#include "io/file.hpp"
#include "io/npy.hpp"

namespace triroute {
namespace {

std::vector<Item> rows_of(const Tensor& block, Range range) {
  std::vector<Item> items(range.count);
  for (std::int64_t i = 0; i < range.count; ++i) items[i].tensors.push_back(block.row(range.first + i));
  return items;
}

TensorType stacked(const TensorType& row, std::int64_t count) {
  TensorType type{row.dtype, {count}};
  type.shape.insert(type.shape.end(), row.shape.begin(), row.shape.end());
  return type;
}

class FileSource final : public Source {
 public:
  explicit FileSource(FileList files) : files_(std::move(files)) {}
  std::int64_t count() const override { return files_.size(); }
  const FileList* files() const override { return &files_; }

  std::vector<Item> read(Range range) const override {
    std::vector<Item> items(range.count);
    for (std::int64_t i = 0; i < range.count; ++i)
      items[i].blob = std::make_shared<Blob>(Blob{files_.path(range.first + i)});
    return items;
  }

 private:
  FileList files_;
};

class RowsSource final : public Source {
 public:
  explicit RowsSource(const std::string& path) : path_(path) {
    const File file = File::open(path);
    header_ =
        read_npy_header(file.read(0, std::min<std::uint64_t>(file.size(), kLongestNpyHeader)).view(), file.size());
    const Shape& shape = header_.type.shape;
    if (shape.empty() || shape[0] == 0) throw Error("the array has the shape {}, so it has no rows", to_string(shape));
    row_ = {header_.type.dtype, Shape(shape.begin() + 1, shape.end())};
    // In Fortran order every row is spread over the whole file.
    if (header_.fortran_order) whole_ = decode_npy(read_file(path));
  }

  std::int64_t count() const override { return header_.type.shape[0]; }
  std::optional<TensorType> type() const override { return row_; }

  std::vector<Item> read(Range range) const override {
    if (whole_) return rows_of(*whole_, range);
    const std::size_t row_size = row_.byte_size();
    const Bytes data = File::open(path_).read(header_.data_offset + range.first * row_size, range.count * row_size);
    return rows_of(npy_tensor({.type = stacked(row_, range.count), .big_endian = header_.big_endian}, data),
                   {0, range.count});
  }

 private:
  std::string path_;
  NpyHeader header_;
  TensorType row_;
  std::optional<Tensor> whole_;
};

/// SplitMix64's output function. Counting through it gives any item's values without making those before it.
std::uint64_t scramble(std::uint64_t counter) {
  std::uint64_t bits = counter * 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

/// Floats are uniform in [0, 1). Integers take one random byte each, which keeps them small enough to be indices.
template <typename T>
void fill_random(std::span<T> values, std::uint64_t counter) {
  if constexpr (std::is_integral_v<T> && sizeof(T) == 1 && !std::is_same_v<T, bool>) {
    for (std::size_t i = 0; i < values.size(); i += 8) {
      const std::uint64_t bits = scramble(++counter);
      if (i + 8 <= values.size()) {
        std::memcpy(&values[i], &bits, 8);
      } else {
        std::memcpy(&values[i], &bits, values.size() - i);
      }
    }
  } else if constexpr (std::is_integral_v<T>) {
    for (T& value : values) value = static_cast<T>(scramble(++counter) >> (std::is_same_v<T, bool> ? 63U : 56U));
  } else {
    constexpr unsigned kDigits = sizeof(T) == 2 ? 11 : sizeof(T) == 4 ? 24 : 53;
    constexpr double kStep = 1 / static_cast<double>(std::uint64_t{1} << kDigits);
    for (T& value : values)
      value = static_cast<T>(static_cast<std::int64_t>(scramble(++counter) >> (64 - kDigits)) * kStep);
  }
}

class RandomSource final : public Source {
 public:
  explicit RandomSource(RandomSpec spec) : spec_(std::move(spec)) {}
  std::int64_t count() const override { return spec_.count; }
  std::optional<TensorType> type() const override { return spec_.type; }

  std::vector<Item> read(Range range) const override {
    const Tensor block = Tensor::allocate(spec_.type.dtype, stacked(spec_.type, range.count).shape);
    std::vector<Item> items = rows_of(block, {0, range.count});
    visit_dtype(block.dtype, [&]<typename T>(T /*element*/) {
      for (std::int64_t i = 0; i < range.count; ++i) {
        fill_random(items[i].tensors[0].elements<T>(), scramble(scramble(spec_.seed + 1) + range.first + i));
      }
    });
    return items;
  }

 private:
  RandomSpec spec_;
};

class CountSource final : public Source {
 public:
  explicit CountSource(std::int64_t count) : count_(count) {}
  std::int64_t count() const override { return count_; }
  std::vector<Item> read(Range range) const override { return std::vector<Item>(range.count); }

 private:
  std::int64_t count_;
};

class PartSource final : public Source {
 public:
  PartSource(std::shared_ptr<const Source> whole, Range range) : whole_(std::move(whole)), range_(range) {
    if (const FileList* files = whole_->files()) files_ = files->part(range);
  }
  std::int64_t count() const override { return range_.count; }
  std::int64_t first() const override { return whole_->first() + range_.first; }
  const FileList* files() const override { return files_ ? &*files_ : nullptr; }
  std::optional<TensorType> type() const override { return whole_->type(); }
  std::vector<Item> read(Range range) const override { return whole_->read({range_.first + range.first, range.count}); }

 private:
  std::shared_ptr<const Source> whole_;
  Range range_;
  std::optional<FileList> files_;
};

}  // namespace

std::string Source::name(std::int64_t index) const {
  return files() != nullptr ? files()->relative(index) : std::to_string(first() + index);
}

std::shared_ptr<const Source> file_source(FileList files) { return std::make_shared<FileSource>(std::move(files)); }
std::shared_ptr<const Source> rows_source(const std::string& path) { return std::make_shared<RowsSource>(path); }
std::shared_ptr<const Source> random_source(const RandomSpec& spec) { return std::make_shared<RandomSource>(spec); }
std::shared_ptr<const Source> count_source(std::int64_t count) { return std::make_shared<CountSource>(count); }
std::shared_ptr<const Source> part_of(std::shared_ptr<const Source> whole, Range range) {
  return std::make_shared<PartSource>(std::move(whole), range);
}

}  // namespace triroute
