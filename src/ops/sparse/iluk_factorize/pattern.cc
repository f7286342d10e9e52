#include "ops/sparse/iluk_factorize/pattern.hh"

#include <algorithm>
#include <numeric>
#include <queue>
#include <span>

#include "ops/sparse/iluk_apply/call.hh"
#include "runtime/text.hh"

namespace batchlas::ops {
namespace {

/// The most entries that an item's factors may have beyond those of A.
constexpr int64_t most_fill = int64_t{1} << 27;

struct Entry {
  int32_t level;
  int32_t column;

  auto operator<=>(const Entry&) const = default;
};

struct Rows {
  std::vector<int32_t> offsets{0};
  std::vector<int32_t> columns;

  std::span<const int32_t> operator[](int32_t row) const {
    return {columns.data() + offsets[row], columns.data() + offsets[row + 1]};
  }

  void end_row(int64_t item) {
    if (columns.size() > INT32_MAX)
      runtime::reject("iluk_factorize: item {} has more than {} entries with its fill", item, INT32_MAX);
    offsets.push_back(static_cast<int32_t>(columns.size()));
  }
};

/// The pattern of level 0: sorted, without repeats, and with the diagonal.
Rows tidied(const AnyCsr& a, int64_t item) {
  const auto* const offsets = a.row_offsets.item<int32_t>(item);
  const auto* const given = a.column_indices.item<int32_t>(item);
  Rows rows;
  std::vector<int32_t> row;
  for (int32_t i = 0; i < a.rows; ++i) {
    row.assign(given + offsets[i], given + offsets[i + 1]);
    if (std::ranges::find(row, i) == row.end()) row.push_back(i);
    std::ranges::sort(row);
    std::ranges::unique_copy(row, std::back_inserter(rows.columns));
    rows.end_row(item);
  }
  return rows;
}

/// Works out the fill a row at a time. It never looks at an entry whose level is too high, or for which its row has no
/// room, so that a long row costs the short ones below it no more than they may keep.
class Filling {
 public:
  Filling(const Rows& given, int64_t item, const IlukOptions& options)
      : given_(given),
        n_(static_cast<int32_t>(given.offsets.size() - 1)),
        item_(item),
        levels_(static_cast<int32_t>(std::min<int64_t>(options.levels, n_))),
        fill_factor_(options.fill_factor),
        level_of_(n_, absent),
        counts_(levels_ + int64_t{1}) {}

  Rows run() {
    check_fill(least_fill());
    Rows rows;
    for (int32_t i = 0; i < n_; ++i) {
      fill_row(i);
      keep_row(i, rows.columns);
      rows.end_row(item_);
      check_fill(rows.offsets[i + 1] - given_.offsets[i + 1]);
    }
    return rows;
  }

 private:
  static constexpr int32_t absent = INT32_MAX;

  int64_t room_of(int32_t i) const {
    return static_cast<int64_t>(std::min<double>(fill_factor_ * static_cast<double>(given_[i].size()), n_));
  }

  /// A row takes the upper part of each row of A that it is eliminated with, as far as it has room.
  int64_t least_fill() const {
    std::vector<int64_t> upper(n_);
    int64_t fill = 0;
    for (int32_t i = 0; i < n_; ++i) {
      int64_t longest = 0;
      for (const int32_t column : given_[i]) {
        if (column < i) longest = std::max(longest, upper[column]);
        if (column > i) ++upper[i];
      }
      fill += std::max<int64_t>(std::min(longest, room_of(i)) - std::ssize(given_[i]), 0);
    }
    return fill;
  }

  void check_fill(int64_t fill) const {
    if (fill <= most_fill) return;
    runtime::reject("iluk_factorize: item {} has more fill than the limit of {} entries; lower levels or fill_factor",
                    item_, most_fill);
  }

  void add(int32_t i, Entry entry) {
    int32_t& known = level_of_[entry.column];
    if (entry.level >= known || entry.level > highest_) return;
    if (known == absent) row_.push_back(entry);
    if (known == absent && entry.column < i) pivots_.push(entry.column);
    known <= highest_ ? --counts_[known] : ++within_;
    ++counts_[known = entry.level];
    highest_seen_ = std::max(highest_seen_, entry.level);
    if (within_ < room_) return;
    // Once the lower levels fill the row, no entry of a higher one would be kept.
    highest_ = std::min(highest_, highest_seen_);
    while (highest_ > 0 && within_ - counts_[highest_] >= room_) within_ -= counts_[highest_--];
  }

  void fill_row(int32_t i) {
    room_ = room_of(i);
    highest_ = levels_;
    within_ = highest_seen_ = 0;
    for (const int32_t column : given_[i]) add(i, {0, column});
    while (!pivots_.empty()) {
      const int32_t k = pivots_.top();
      pivots_.pop();
      const int64_t base = int64_t{level_of_[k]} + 1;
      const auto end = upper_.begin() + upper_starts_[k + 1];
      for (auto first = upper_.begin() + upper_starts_[k]; first != end && base + first->level <= highest_;) {
        // Of one level, only the columns nearest the diagonal can be kept.
        const auto last = std::upper_bound(first, end, Entry{first->level, n_});
        const auto middle = last - first <= room_ ? first : std::lower_bound(first, last, Entry{first->level, i});
        const auto level = static_cast<int32_t>(base + first->level);
        for (const Entry entry : std::span(middle - std::min<int64_t>(room_, middle - first),
                                           middle + std::min<int64_t>(room_, last - middle)))
          add(i, {level, entry.column});
        first = last;
      }
    }
  }

  /// Keeps the lowest levels, and of those the columns nearest the diagonal.
  void keep_row(int32_t i, std::vector<int32_t>& columns) {
    for (Entry& entry : row_) {
      entry.level = std::exchange(level_of_[entry.column], absent);
      counts_[entry.level] = 0;
    }
    if (std::ssize(row_) > room_) {
      std::ranges::nth_element(row_, row_.begin() + room_, {}, [&](Entry entry) {
        return std::tuple(entry.level, std::abs(entry.column - i), entry.column);
      });
      row_.resize(room_);
    }
    for (const Entry entry : row_) {
      columns.push_back(entry.column);
      if (entry.column > i && entry.level < levels_) upper_.push_back(entry);
    }
    std::sort(columns.end() - std::ssize(row_), columns.end());
    std::sort(upper_.begin() + upper_starts_.back(), upper_.end());
    upper_starts_.push_back(std::ssize(upper_));
    row_.clear();
  }

  const Rows& given_;
  int32_t n_;
  int64_t item_;
  int32_t levels_;
  double fill_factor_;
  std::vector<Entry> upper_;  ///< The entries of U that can cause fill, each row's by level and then by column.
  std::vector<int64_t> upper_starts_{0};

  // These describe the row in hand.
  std::vector<Entry> row_;
  std::vector<int32_t> level_of_;
  std::vector<int64_t> counts_;  ///< Of each level.
  std::priority_queue<int32_t, std::vector<int32_t>, std::greater<>> pivots_;
  int64_t room_ = 0;
  int32_t highest_ = 0;  ///< The highest level that may be kept,
  int64_t within_ = 0;   ///< and the entries up to it.
  int32_t highest_seen_ = 0;
};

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
  Rows rows = tidied(a, item);
  if (options.levels > 0) rows = Filling(rows, item, options).run();
  int32_t* const diagonals = schedule.data();
  for (int32_t i = 0; i < n; ++i)
    diagonals[i] = rows.offsets[i] + static_cast<int32_t>(std::ranges::lower_bound(rows[i], i) - rows[i].begin());
  offsets = std::move(rows.offsets);
  columns = std::move(rows.columns);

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
