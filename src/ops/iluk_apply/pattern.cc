#include "ops/iluk_apply/pattern.hh"

#include <algorithm>
#include <map>
#include <numeric>
#include <span>

#include "ops/iluk_apply/call.hh"
#include "runtime/text.hh"

namespace batchlas::ops {
namespace {

/// The level of each column of a row.
using Row = std::map<int32_t, int64_t>;

/// Keeps the lowest levels, and of those the columns nearest the diagonal.
void keep_at_most(Row& row, int32_t diagonal, std::size_t count) {
  if (row.size() <= count) return;
  std::vector<std::pair<int32_t, int64_t>> entries(row.begin(), row.end());
  std::ranges::stable_sort(
      entries, {}, [&](const auto& entry) { return std::pair(entry.second, std::abs(entry.first - diagonal)); });
  row = {entries.begin(), entries.begin() + static_cast<int64_t>(count)};
}

/// Sorts the rows by `depths`, and lists where each depth ends.
void sort_into_levels(const std::vector<int32_t>& depths, int32_t* order, int32_t* ends) {
  const std::span rows(order, depths.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, {}, [&](int32_t row) { return depths[row]; });
  for (int32_t done = 0; const int32_t row : rows) ends[depths[row]] = ++done;
}

}  // namespace

IluPattern::IluPattern(const AnyCsr& a, int64_t item, const IlukOptions& options) : schedule(a.rows * ScheduleColumns) {
  const auto n = static_cast<int32_t>(a.rows);
  const auto* const given = a.row_offsets.item<int32_t>(item);
  int32_t* const diagonals = schedule.data();
  std::vector<int64_t> levels;
  for (int32_t i = 0; i < n; ++i) {
    Row row{{i, 0}};
    for (int32_t k = given[i]; k < given[i + 1]; ++k) row[a.column_indices.item<int32_t>(item)[k]] = 0;
    const double most = std::min<double>(options.fill_factor * static_cast<double>(row.size()), n);
    for (auto entry = row.begin(); entry->first < i; ++entry) {
      for (int32_t q = diagonals[entry->first] + 1; q < offsets[entry->first + 1]; ++q) {
        const int64_t level = entry->second + levels[q] + 1;
        if (level > options.levels) continue;
        int64_t& known = row.try_emplace(columns[q], level).first->second;
        known = std::min(known, level);
      }
    }
    keep_at_most(row, i, static_cast<std::size_t>(most));
    if (columns.size() + row.size() > INT32_MAX)
      runtime::reject("iluk_factorize: item {} has more than {} entries with its fill", item, INT32_MAX);
    for (const auto& [column, level] : row) {
      if (column == i) diagonals[i] = static_cast<int32_t>(columns.size());
      columns.push_back(column);
      levels.push_back(level);
    }
    offsets.push_back(static_cast<int32_t>(columns.size()));
  }

  for (const int64_t column : {ForwardOrder, BackwardOrder}) {
    const bool forward = column == ForwardOrder;
    std::vector<int32_t> depths(n);
    for (int32_t done = 0; done < n; ++done) {
      const int32_t i = forward ? done : n - 1 - done;
      for (int32_t p = forward ? offsets[i] : diagonals[i] + 1; p < (forward ? diagonals[i] : offsets[i + 1]); ++p)
        depths[i] = std::max(depths[i], depths[columns[p]] + 1);
    }
    sort_into_levels(depths, schedule.data() + column * n, schedule.data() + (column + 1) * n);
  }
}

}  // namespace batchlas::ops
