// The powers of two for the rows and the columns of a matrix that bring its largest product of one entry from each row
// and column near to 1, and leave no entry above those (Olschowka and Neumaier, 1996). Unlike a scaling by norms, it
// undoes any scaling of rows and columns, whatever the zeros. It is the Hungarian method on the entries' exponents.
#pragma once

#include "ops/lu/gesv/kernel_wide.hh"
#include "ops/lu/getrf/kernel_range.hh"

namespace batchlas::ops {

/// Each vector has an integer for each row.
template <class T>
struct Matching {
  EntriesOf<T> a;
  int n;
  int*
      row_powers;  ///< No entry's exponent is above the sum of its row's and its column's, and a matched one's is that.
  int* col_powers;
  int* row_of;  ///< The row that is matched with each column.
  int* col_of;
  int* distances;
  int* sources;  ///< The column from which the search reached a row; negative once its distance is final.

  /// Returns whether there is a matching, which every regular matrix has. Ends with a barrier.
  template <class Group>
  BATCHLAS_DEVICE bool find(Group& group) const {
    // Rows and columns share the scale evenly, so that neither pushes the other's small entries out of range.
    each(group, [&](int i) {
      row_powers[i] = highest([&](int j) { return exponent(i, j); }) / 2;
      col_of[i] = -1;
    });
    each(group, [&](int j) { col_powers[j] = highest([&](int i) { return beyond(i, j, row_powers[i]); }); });
    each(group, [&](int i) { row_powers[i] = highest([&](int j) { return beyond(i, j, col_powers[j]); }); });
    BATCHLAS_ROLLED
    for (int col = 0; col < n; ++col) {
      if (!match(group, col)) return false;
    }
    return true;
  }

 private:
  static constexpr int none = Wide<T>::of_zero;
  static constexpr int far = 1 << 30;

  BATCHLAS_DEVICE int exponent(int i, int j) const { return Wide<T>::of(a(i, j)).exponent; }
  BATCHLAS_DEVICE int beyond(int i, int j, int power) const {
    const int own = exponent(i, j);
    return own == none ? none : own - power;
  }

  template <class Group, class Visit>
  BATCHLAS_DEVICE void each(const Group& group, const Visit& visit) const {
    BATCHLAS_ROLLED
    for (int k = group.lane(); k < n; k += group.size()) visit(k);
    group.sync();
  }

  template <class Value>
  BATCHLAS_DEVICE int highest(const Value& value) const {
    int found = none;
    BATCHLAS_ROLLED
    for (int k = 0; k < n; ++k) found = gpu::max(found, value(k));
    return found;
  }

  /// Dijkstra's search for the shortest path from column `start` to a row that is still free.
  template <class Group>
  BATCHLAS_DEVICE bool match(Group& group, int start) const {
    each(group, [&](int i) {
      distances[i] = far;
      sources[i] = 0;
    });
    int row = -1;
    int reach = 0;
    BATCHLAS_ROLLED
    for (int col = start; col >= 0; col = col_of[row]) {
      // The nearest row has the largest key; of equals a free one, and then the first.
      int64_t best = -1;
      BATCHLAS_ROLLED
      for (int i = group.lane(); i < n; i += group.size()) {
        if (i == row) sources[i] = ~sources[i];
        if (sources[i] < 0) continue;
        const int excess = beyond(i, col, row_powers[i] + col_powers[col]);
        if (excess != none && reach - excess < distances[i]) {
          distances[i] = reach - excess;
          sources[i] = col;
        }
        best = gpu::max(best, (int64_t{far - distances[i]} << 32) | (int64_t{col_of[i] < 0} << 31) | (n - i));
      }
      best = group.max(best);
      if (best >> 32 <= 0) return false;
      reach = far - static_cast<int>(best >> 32);
      row = n - static_cast<int>(best & 0x7FFFFFFF);
    }
    each(group, [&](int i) {
      if (sources[i] >= 0) return;
      row_powers[i] += reach - distances[i];
      col_powers[col_of[i]] -= reach - distances[i];
    });
    if (group.lane() == 0) augment(start, row, reach);
    group.sync();
    return true;
  }

  BATCHLAS_DEVICE void augment(int start, int row, int length) const {
    col_powers[start] -= length;
    BATCHLAS_ROLLED
    for (int col = -1; col != start;) {
      col = sources[row] < 0 ? ~sources[row] : sources[row];
      const int freed = col == start ? -1 : row_of[col];
      row_of[col] = row;
      col_of[row] = col;
      row = freed;
    }
  }
};

}  // namespace batchlas::ops
