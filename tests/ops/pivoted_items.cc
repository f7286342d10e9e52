#include "ops/pivoted_items.hh"

#include <fmt/core.h>

#include <limits>

#include "batchlas/verify.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

bool is_indefinite(const Problem& problem) { return problem.has("bounded"); }

/// Whether elimination finds no pivot that is near the level of rounding.
bool is_regular(Entries a, double roundoff) {
  double least = 0;
  for (int64_t at = 0; at < a.rows() * a.cols(); ++at)
    least = std::max(least, 64 * roundoff * std::abs(a(at % a.rows(), at / a.rows())));
  for (int64_t k = 0; k < a.rows(); ++k) {
    for (int64_t i = k + 1; i < a.rows(); ++i) {
      if (std::abs(a(i, k)) > std::abs(a(k, k))) a.exchange_rows(i, k);
    }
    if (std::abs(a(k, k)) <= least) return false;
    for (int64_t i = k + 1; i < a.rows(); ++i) {
      const Entry multiplier = a(i, k) / a(k, k);
      for (int64_t j = k; j < a.cols(); ++j) a(i, j) -= verify::times(multiplier, a(k, j));
    }
  }
  return true;
}

class Failures {
 public:
  explicit Failures(const Problem& problem) : problem_(problem), n_(static_cast<int32_t>(problem.n)) {}

  Items list() && {
    if (n_ == 0) return {};
    if (problem_.has("nrhs") && problem_.size("nrhs") > 0) add("NaN in B", 0, 0).inputs.at("B")(0, 0) = nan;
    if (!cases::Operands(problem_)["info"].given()) return std::move(items_);
    const bool in_order = problem_.has("downdate");
    spoil(nan, 0, 0, 1, in_order ? 1 : n_);
    spoil(infinity, 0, 0, 1, in_order ? 1 : n_);
    if (is_indefinite(problem_)) add("zeros", 1, n_).a() = Entries(n_, n_);
    if (problem_.has("rank")) spoil(-1, 0, 0, 1, n_);
    if (problem_.ragged()) return std::move(items_);
    const bool reads_all = in_order ? problem_.size("k") > 0 : !problem_.has("rank") || problem_.size("rank") >= n_;
    if (reads_all) spoil(nan, n_ - 1, n_ / 2, in_order ? n_ : 1, n_);
    if (reads_all) spoil(-infinity, n_ - 1, 0, in_order ? n_ : 1, n_);
    if (is_indefinite(problem_)) {
      for (const int32_t k : {n_ / 2, n_ - 1}) {
        Entries& a = add(fmt::format("the zero row and column {}", k), 1, n_).a();
        for (int64_t i = 0; i < n_; ++i) a(i, k) = a(k, i) = 0;
      }
    } else if (in_order && reads_all && problem_.enabled("downdate")) {
      add("too large a downdate", n_ / 2 + 1, n_ / 2 + 1).inputs.at("V")(n_ / 2, 0) = 2 * n_ * problem_.size("k");
    } else if (!in_order && reads_all && n_ > 1) {
      spoil(10 * n_, n_ - 1, 0, 2, n_);
    }
    return std::move(items_);
  }

 private:
  Item& add(std::string label, int32_t least, int32_t most) {
    return items_.emplace_back(Item{std::move(label), random_item(problem_, 100 + items_.size()).inputs, least, most,
                                    /*accurate=*/false});
  }

  void spoil(double value, int32_t i, int32_t j, int32_t least, int32_t most) {
    Entries& a = add(fmt::format("{} at ({}, {})", value, i, j), least, most).a();
    a(i, j) = a(j, i) = value;
  }

  const Problem& problem_;
  int32_t n_;
  Items items_;
};

}  // namespace

bool fails_as_pivoted(const Problem& problem) {
  return is_indefinite(problem) || problem.op().name == "pstrf" || problem.op().name == "cholesky_update";
}

Items failing_pivoted_items(const Problem& problem) { return Failures(problem).list(); }

Items fit_for_pivoting(const Problem& problem, Items items) {
  // Rounding the vectors of a downdate can make an ill-conditioned matrix indefinite.
  if (problem.has("downdate") && problem.enabled("downdate")) return {};
  if (!is_indefinite(problem)) return items;
  if (problem.has("nrhs")) {
    if (problem.ragged()) return {};  // The leading block of a regular item may be singular.
    std::erase_if(items,
                  [&](const Item& item) { return !is_regular(item.a(), verify::Tolerance::roundoff(problem.dtype)); });
  } else {
    for (Item& item : items) item.most_info = static_cast<int32_t>(problem.n);
  }
  return items;
}

}  // namespace batchlas::test
