#include "matrix/hermitian_part.hh"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "runtime/csr.hh"
#include "runtime/text.hh"

namespace batchlas::matrix {
namespace {

/// An entry may differ from its mirror image by so many ε of the mean size of its two rows.
constexpr double allowed_roundings = 64;

/// Pairs each entry of an item with its mirror image. Repeats add, and what is absent is zero.
template <class T>
class Mirror {
 public:
  using Wide = std::conditional_t<std::is_same_v<T, Real<T>>, double, std::complex<double>>;

  explicit Mirror(const AnyCsr& a) : a_(a), sums_(a.rows), sizes_(a.rows) {}

  /// Calls `use(row, col, entry, mirrored)` row by row, where `mirrored` is the entry at (col, row).
  void for_each_pair(int64_t item, const auto& use) {
    const auto* const offsets = a_.row_offsets.item<int32_t>(item);
    const auto* const columns = a_.column_indices.item<int32_t>(item);
    const auto value = [&](int32_t k) { return Wide(a_.values.item<T>(item)[k * a_.values.inc]); };
    if (offsets != offsets_ || columns != columns_) sort_by_columns(offsets, columns);
    for (int32_t row = 0; row < a_.rows; ++row) {
      const auto at = [&](int32_t col) -> Sums& {
        if (!std::exchange(sums_[col].met, true)) met_.push_back(col);
        return sums_[col];
      };
      for (int32_t k = offsets[row]; k < offsets[row + 1]; ++k) at(columns[k]).entry += value(k);
      for (int32_t k = starts_[row]; k < starts_[row + 1]; ++k) at(places_[k].row).mirrored += value(places_[k].index);
      for (const int32_t col : met_) {
        use(row, col, sums_[col].entry, sums_[col].mirrored);
        sums_[col] = {};
      }
      met_.clear();
    }
  }

  /// What rounding may have put between the entries at (row, col) and (col, row).
  double allowance(int64_t item, int32_t row, int32_t col) {
    if (std::exchange(sized_item_, item) != item) {
      for (int32_t i = 0; i < a_.rows; ++i) {
        double sum = 0;
        for (int32_t k = offsets_[i]; k < offsets_[i + 1]; ++k)
          sum += std::abs(Wide(a_.values.item<T>(item)[k * a_.values.inc]));
        sizes_[i] = std::sqrt(sum);
      }
    }
    return allowed_roundings * std::numeric_limits<Real<T>>::epsilon() * sizes_[row] * sizes_[col];
  }

 private:
  struct Sums {
    Wide entry{};
    Wide mirrored{};
    bool met = false;
  };
  struct Place {
    int32_t row;
    int32_t index;
  };

  void sort_by_columns(const int32_t* offsets, const int32_t* columns) {
    offsets_ = offsets;
    columns_ = columns;
    starts_.assign(a_.rows + 2, 0);
    for (int32_t k = 0; k < offsets[a_.rows]; ++k) ++starts_[int64_t{columns[k]} + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    places_.resize(offsets[a_.rows]);
    for (int32_t row = 0; row < a_.rows; ++row) {
      for (int32_t k = offsets[row]; k < offsets[row + 1]; ++k) places_[starts_[columns[k] + 1]++] = {row, k};
    }
  }

  const AnyCsr& a_;
  const int32_t* offsets_ = nullptr;
  const int32_t* columns_ = nullptr;
  std::vector<int32_t> starts_;
  std::vector<Place> places_;
  std::vector<Sums> sums_;
  std::vector<int32_t> met_;
  std::vector<double> sizes_;
  int64_t sized_item_ = -1;
};

double conjugate(double x) { return x; }
std::complex<double> conjugate(std::complex<double> x) { return std::conj(x); }

std::string text_of(double x) { return fmt::format("{:.9g}", x); }
std::string text_of(std::complex<double> x) { return fmt::format("{:.9g}{:+.9g}j", x.real(), x.imag()); }

template <class T>
erased::CsrStorage averaged(const char* function, const AnyCsr& a, Mirror<T>& mirror, int64_t capacity) {
  const int64_t batch = a.values.batch;
  runtime::check_csr_sizes(function, a.rows, a.cols, capacity);
  std::vector<T> values(capacity * batch);
  std::vector<int32_t> columns(capacity * batch);
  std::vector<int32_t> offsets((a.rows + 1) * batch);
  for (int64_t item = 0; item < batch; ++item) {
    int32_t* const starts = &offsets[item * (a.rows + 1)];
    int64_t next = item * capacity;
    mirror.for_each_pair(item, [&](int32_t row, int32_t col, auto entry, auto mirrored) {
      values[next] = static_cast<T>(entry == conjugate(mirrored) ? entry : 0.5 * entry + 0.5 * conjugate(mirrored));
      columns[next++] = col;
      ++starts[row + 1];
    });
    std::partial_sum(starts, starts + a.rows + 1, starts);
  }
  const Queue host = detail::host_queue();
  return erased::transfer(host,
                          {a.rows, a.cols, AnyMatrix::packed(values.data(), dtype_of<T>, capacity, 1, batch),
                           AnyMatrix::packed(offsets.data(), DType::I32, a.rows + 1, 1, batch),
                           AnyMatrix::packed(columns.data(), DType::I32, capacity, 1, batch)},
                          host);
}

}  // namespace

std::optional<erased::CsrStorage> hermitian_part(const char* function, const AnyCsr& a) {
  return visit(a.values.dtype, [&]<class T>(T /*zero*/) -> std::optional<erased::CsrStorage> {
    Mirror<T> mirror(a);
    bool exact = true;
    int64_t capacity = 0;
    for (int64_t item = 0; item < a.values.batch; ++item) {
      int64_t count = 0;
      mirror.for_each_pair(item, [&](int32_t row, int32_t col, auto entry, auto mirrored) {
        ++count;
        if (entry == conjugate(mirrored)) return;
        const double difference = std::abs(entry - conjugate(mirrored));
        if (!std::isfinite(std::abs(entry)) || !std::isfinite(std::abs(mirrored))) return;
        exact = false;
        if (!(difference > mirror.allowance(item, row, col))) return;
        if (row == col) {
          runtime::reject("{}: item {} is not Hermitian: its diagonal entry ({}, {}) is {}, which is not real",
                          function, item, row, col, text_of(entry));
        }
        runtime::reject(
            "{}: item {} is not Hermitian: its entry ({}, {}) is {}, but ({}, {}) is {}. It needs both triangles, and "
            "each must be the conjugate transpose of the other",
            function, item, row, col, text_of(entry), col, row, text_of(mirrored));
      });
      capacity = std::max(capacity, count);
    }
    if (exact) return {};
    return averaged(function, a, mirror, capacity);
  });
}

}  // namespace batchlas::matrix
