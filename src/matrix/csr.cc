// Checks, copies and conversions of CSR batches. Structure is read and built on the host.
#include "batchlas/csr.hh"

#include <algorithm>
#include <map>

#include "matrix/random.hh"
#include "runtime/csr.hh"

namespace batchlas::erased {
namespace {

using matrix::Wide;

/// Copies each array with `copy_array`, and of a shared one only its single item.
CsrStorage copy_arrays(const AnyCsr& a, const auto& copy_array) {
  CsrStorage result{a, {}, {}, {}};
  const auto replace = [&](AnyMatrix& array, Allocation& memory) {
    const bool shared = array.stride == 0 && array.batch > 1;
    Storage copied = copy_array(shared ? array.items(0, 1) : array);
    array = shared ? detail::broadcast(copied.view, array.batch) : copied.view;
    memory = std::move(copied.memory);
  };
  replace(result.view.values, result.values);
  replace(result.view.row_offsets, result.row_offsets);
  replace(result.view.column_indices, result.column_indices);
  return result;
}

CsrStorage checked_download(const Queue& queue, const AnyCsr& a) {
  runtime::check_csr_sizes("CSR", a.rows, a.cols, a.values.rows);
  CsrStorage host = transfer(queue, a, detail::host_queue());
  const bool shares_pattern = a.row_offsets.stride == 0 && a.column_indices.stride == 0;
  for (int64_t item = 0; item < a.values.batch && (item == 0 || !shares_pattern); ++item)
    runtime::check_csr_item(host.view, item);
  return host;
}

struct Entry {
  int64_t row;
  int64_t col;
  Wide value;
};

/// Uploads items whose entries come row by row.
CsrStorage compress(const char* name, const Queue& queue, DType dtype, int64_t rows, int64_t cols,
                    const std::vector<std::vector<Entry>>& items) {
  const int64_t batch = std::ssize(items);
  int64_t capacity = 0;
  for (const auto& entries : items) capacity = std::max(capacity, std::ssize(entries));
  runtime::check_csr_sizes(name, rows, cols, capacity);
  std::vector<Wide> values(capacity * batch);
  std::vector<int32_t> offsets((rows + 1) * batch);
  std::vector<int32_t> columns(capacity * batch);
  for (int64_t item = 0; item < batch; ++item) {
    const auto& entries = items[item];
    int32_t k = 0;
    for (int64_t row = 0; row < rows; ++row) {
      for (; k < std::ssize(entries) && entries[k].row == row; ++k) {
        values[item * capacity + k] = entries[k].value;
        columns[item * capacity + k] = static_cast<int32_t>(entries[k].col);
      }
      offsets[item * (rows + 1) + row + 1] = k;
    }
  }
  const Queue host = detail::host_queue();
  const CsrView<Wide> wide(values.data(), offsets.data(), columns.data(), rows, cols, capacity, batch);
  return transfer(host, convert(host, wide.erased(), dtype).view, queue);
}

std::vector<Entry> random_entries(int64_t order, const SparseOptions& options, matrix::RandomStream stream) {
  std::vector<std::map<int64_t, Wide>> rows(order);
  for (int64_t pair = 0; pair < order * std::min(options.per_row, order) / 2; ++pair) {
    const int64_t i = stream.index(order);
    const int64_t j = stream.index(order);
    if (i == j) continue;
    const Wide value = rows[i][j] = stream.scalar();
    rows[j][i] = {value.real(), 0 - value.imag()};
  }
  std::vector<Entry> entries;
  for (int64_t i = 0; i < order; ++i) {
    const double shift = options.positive_definite ? 2 + 1.5 * static_cast<double>(rows[i].size()) : 0;
    rows[i][i] = stream.real() + shift;
    for (const auto& [j, value] : rows[i]) entries.push_back({i, j, value});
  }
  return entries;
}

}  // namespace

CsrStorage transfer(const Queue& source, const AnyCsr& a, const Queue& target) {
  return copy_arrays(a, [&](const AnyMatrix& array) { return transfer(source, array, target); });
}

CsrStorage checked_transfer(const Queue& source, const AnyCsr& a, const Queue& target) {
  return transfer(detail::host_queue(), checked_download(source, a).view, target);
}

CsrStorage convert(const Queue& queue, const AnyCsr& a, DType dtype) {
  return copy_arrays(
      a, [&](const AnyMatrix& array) { return convert(queue, array, array.dtype == DType::I32 ? DType::I32 : dtype); });
}

CsrStorage to_csr(const Queue& queue, const AnyMatrix& a) {
  const Storage host = transfer(queue, a, detail::host_queue());
  std::vector<std::vector<Entry>> items(a.batch);
  visit(a.dtype, [&]<class T>(T zero) {
    const MatrixView<T> dense(host.view.item<T>(0), a.rows, a.cols, a.batch);
    for (int64_t item = 0; item < a.batch; ++item) {
      for (int64_t i = 0; i < a.rows; ++i) {
        for (int64_t j = 0; j < a.cols; ++j) {
          if (dense(i, j, item) != zero) items[item].push_back({i, j, Wide(dense(i, j, item))});
        }
      }
    }
  });
  return compress("to_csr", queue, a.dtype, a.rows, a.cols, items);
}

Storage to_dense(const Queue& queue, const AnyCsr& a) {
  const CsrStorage host = checked_download(queue, a);
  const Storage result = zeros(detail::host_queue(), a.values.dtype, a.rows, a.cols, a.values.batch);
  visit(a.values.dtype, [&]<class T>(T /*zero*/) {
    for (int64_t item = 0; item < a.values.batch; ++item) {
      const auto* offsets = host.view.row_offsets.item<int32_t>(item);
      const auto* columns = host.view.column_indices.item<int32_t>(item);
      for (int64_t row = 0; row < a.rows; ++row) {
        for (int32_t k = offsets[row]; k < offsets[row + 1]; ++k) {
          result.view.item<T>(item)[row + columns[k] * a.rows] += host.view.values.item<T>(item)[k];
        }
      }
    }
  });
  return transfer(detail::host_queue(), result.view, queue);
}

CsrStorage random_hermitian(const Queue& queue, DType dtype, int64_t order, int64_t batch,
                            const SparseOptions& options) {
  constexpr const char* name = "RandomHermitian";
  Allocation::size_for(name, {order, batch, options.per_row});
  runtime::check_csr_sizes(name, order, order, order * std::min(options.per_row, order) + order);
  std::vector<std::vector<Entry>> items(batch);
  for (int64_t item = 0; item < batch; ++item)
    items[item] = random_entries(order, options, {options.seed, item, dtype});
  return compress(name, queue, dtype, order, order, items);
}

}  // namespace batchlas::erased
