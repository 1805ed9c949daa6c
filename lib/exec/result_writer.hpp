#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "io/ordered_file.hpp"
#include "work/job.hpp"

namespace triroute::exec {

/// The tensors that go in one of a result path's files, and the name that `{tensor}` has there.
struct TensorSelection {
  std::size_t first = 0;
  std::size_t count = 0;
  std::string name;

  template <typename T>
  std::span<const T> of(const std::vector<T>& all) const {
    return std::span(all).subspan(first, count);
  }
};
std::vector<TensorSelection> tensor_selections(const Job& job, const ResultPath& path);

/// The whole file for one item's tensors, in any format but .npz. Throws Error where they do not suit the format.
std::vector<Bytes> encode_result(const Job& job, FileFormat format, std::int64_t index, const Item& item,
                                 const TensorSelection& selection);

/// What precedes so many rows in a joined .npy file.
std::string stacked_header(TensorType row, std::int64_t rows);

struct WrittenFile {
  std::string path;            ///< below the results' folder
  std::vector<Bytes> content;  ///< empty where a command made it
};
/// An item's own files, where they are a command's or hold nothing but its tensors.
using WrittenFiles = std::vector<WrittenFile>;

/// Writes a job's results under `folder` as they come, in any order and from any thread.
class ResultWriter {
 public:
  /// `may_move`: nothing else will read the files that commands made, so they need not be copied.
  ResultWriter(const Job& job, const ResultPath& path, std::string folder, const std::string& scratch_folder,
               bool may_move);

  /// An item that cannot be encoded gets an error and is left out. Throws Error where the disk or a joined file fails.
  /// Returns each item's files, unless the output is joined. `filed` is empty, or what a `FilingLane` gave.
  std::vector<WrittenFiles> write(Range range, std::span<Item> items, std::span<const Blob> filed = {});
  /// Whether each result becomes a .npy file of its own and nothing else, so that a `FilingLane` may write it.
  bool takes_filed() const { return may_move_ && joined_.empty() && joined_format_ == FileFormat::npy; }
  void finish();

 private:
  /// One file that joins all items.
  struct Joined {
    Joined(const std::string& path, const std::string& scratch_folder);

    OrderedFile file;
    std::mutex mutex;
    bool started = false;
    std::optional<TensorType> row;      ///< of a stacked array
    std::vector<std::int64_t> columns;  ///< of a table: how many each tensor takes
    std::int64_t first_index = 0;
    std::int64_t rows = 0;
  };

  WrittenFiles write_files(std::int64_t index, Item& item, const Blob* filed) const;
  void place(const Blob& blob, const std::string& path) const;
  void join(std::size_t file, Range range, std::span<Item> items);
  void append_text(Joined& joined, std::int64_t index, const Item& item, const TensorSelection& selection,
                   std::vector<Bytes>& parts) const;
  void fit_columns(Joined& joined, std::int64_t index, std::span<const Tensor> tensors) const;
  void stack(Joined& joined, std::int64_t index, const Tensor& tensor) const;

  const Job& job_;
  const ResultPath& path_;
  std::string folder_;
  bool may_move_;
  FileFormat joined_format_;
  std::vector<TensorSelection> selections_;
  std::deque<Joined> joined_;  ///< one for each selection, or none
};

}  // namespace triroute::exec
