#include "runtime/overlap.hh"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

namespace batchlas::runtime {
namespace {

/// `step * x` for some x in 0..last.
struct Term {
  int64_t step = 0;
  int64_t last = 0;
};

/// The set of all sums of its terms.
class Sums {
 public:
  void add(Term term) {
    if (term.step == 0 || term.last == 0) return;
    std::size_t place = 0;
    while (terms_.at(place).step > term.step) ++place;
    if (terms_.at(place).step == term.step) {
      terms_.at(place).last += term.last;
    } else {
      std::shift_right(terms_.begin() + place, terms_.end(), 1);
      terms_.at(place) = term;
    }
  }

  /// Whether some sum lies in low..high. Takes the terms by falling step; for nested layouts each has few choices.
  bool reaches(int64_t low, int64_t high, std::size_t from = 0) const {  // NOLINT(misc-no-recursion): six deep
    const auto [step, last] = terms_.at(from);
    if (high < 0) return false;
    if (step == 0) return low <= 0;
    int64_t rest = 0;
    int64_t divisor = step;
    for (std::size_t next = from + 1; terms_.at(next).step != 0; ++next) {
      rest += terms_.at(next).step * terms_.at(next).last;
      divisor = std::gcd(divisor, terms_.at(next).step);
    }
    if (high - high % divisor < low) return false;
    for (int64_t x = std::min(last, high / step); x >= 0 && x * step + rest >= low; --x) {
      if (reaches(low - x * step, high - x * step, from + 1)) return true;
    }
    return false;
  }

 private:
  std::array<Term, 7> terms_{};  ///< By falling step, and ended by a step of 0.
};

/// An operand's elements start at `lowest` plus a sum of `terms`.
struct Footprint {
  int64_t element;
  int64_t lowest;
  int64_t span = 0;
  std::array<Term, 3> terms;

  explicit Footprint(const AnyMatrix& matrix)
      : element(size_of(matrix.dtype)),
        lowest(reinterpret_cast<intptr_t>(matrix.data)),
        terms{{{matrix.inc, matrix.rows - 1}, {matrix.ld, matrix.cols - 1}, {matrix.stride, matrix.batch - 1}}} {
    for (Term& term : terms) {
      const int64_t step = term.last == 0 ? 0 : term.step * element;
      lowest += std::min<int64_t>(step * term.last, 0);
      term.step = std::abs(step);
      span += term.step * term.last;
    }
  }
};

}  // namespace

bool is_addressable(const AnyMatrix& matrix) {
  const auto reach = [](int64_t step, int64_t count) {
    return std::abs(static_cast<double>(step)) * static_cast<double>(std::max<int64_t>(count - 1, 0));
  };
  const double span =
      reach(matrix.inc, matrix.rows) + reach(matrix.ld, matrix.cols) + reach(matrix.stride, matrix.batch);
  const double count =
      static_cast<double>(matrix.rows) * static_cast<double>(matrix.cols) * static_cast<double>(matrix.batch);
  return std::max(span, count) * static_cast<double>(size_of(matrix.dtype)) < 0x1p60;
}

bool is_absurd(int64_t rows, int64_t cols) { return static_cast<double>(rows) * static_cast<double>(cols) > 0x1p40; }

bool overlap(const AnyMatrix& a, const AnyMatrix& b) {
  if (a.empty() || b.empty()) return false;
  const Footprint first(a);
  const Footprint second(b);
  // Counting b's elements down from its highest turns first.lowest + x = second.lowest + y into one sum.
  const int64_t target = second.lowest + second.span - first.lowest;
  const int64_t low = target - first.element + 1;
  const int64_t high = target + second.element - 1;
  if (high < 0 || low > first.span + second.span) return false;
  Sums sums;
  for (const Term& term : first.terms) sums.add(term);
  for (const Term& term : second.terms) sums.add(term);
  return sums.reaches(low, high);
}

bool same_elements(const AnyMatrix& a, const AnyMatrix& b) {
  return a.data == b.data && a.dtype == b.dtype && a.rows == b.rows && a.cols == b.cols && a.batch == b.batch &&
         (a.rows == 1 || a.inc == b.inc) && (a.cols == 1 || a.ld == b.ld) && (a.batch == 1 || a.stride == b.stride);
}

bool overlaps_itself(const AnyMatrix& matrix) {
  if (matrix.empty()) return false;
  auto terms = Footprint(matrix).terms;
  std::ranges::sort(terms, {}, &Term::step);
  // Two indices collide if a positive difference in one dimension is cancelled by differences in the smaller ones.
  Sums differences;
  int64_t span = 0;
  for (const auto [step, last] : terms) {
    if (last > 0 && step <= span) {
      Sums sums = differences;
      sums.add({step, last - 1});
      if (sums.reaches(span - step, span - step)) return true;
    }
    differences.add({step, 2 * last});
    span += step * last;
  }
  return false;
}

}  // namespace batchlas::runtime
