// In each case "A" is the band's storage. It is derived from random entries, and has NaN wherever nothing may be read.
#include "cases/case.hh"

#include <fmt/core.h>

#include <algorithm>

#include "batchlas/ops/gbsv.hh"
#include "batchlas/ops/gbtrf.hh"
#include "batchlas/ops/gbtrs.hh"
#include "batchlas/ops/pbsv.hh"
#include "batchlas/ops/pbtrf.hh"
#include "batchlas/ops/pbtrs.hh"
#include "batchlas/verify_banded.hh"
#include "verify/elements.hh"

namespace batchlas::cases {
namespace {

using Entry = std::complex<double>;

struct Widths {
  int64_t below;
  int64_t above;
};

bool is_definite(const Problem& problem) { return problem.has("kd"); }
bool has_factors(const Problem& problem) { return problem.op().name.ends_with("trs"); }

Widths widths_of(const Problem& problem, bool of_factors) {
  if (!is_definite(problem)) return {problem.size("kl"), problem.size("ku") + (of_factors ? problem.size("kl") : 0)};
  return problem.flag<Uplo>("uplo") == Uplo::Lower ? Widths{problem.size("kd"), 0} : Widths{0, problem.size("kd")};
}

std::vector<Operand> operands(const Problem& problem) {
  const bool solves = problem.has("nrhs");
  const bool is_input = has_factors(problem) || (solves && problem.enabled("out"));
  const auto [below, above] = widths_of(problem, has_factors(problem) || !is_input);
  const Operand ab{"A",
                   problem.dtype,
                   below + above + 1,
                   problem.n,
                   Part::All,
                   is_input ? Part::None : Part::All,
                   Structure::Derived};
  std::vector<Operand> list;
  if (!has_factors(problem)) list.push_back(info_operand());
  if (!is_definite(problem) && has_factors(problem))
    list.push_back({"ipiv", DType::I32, problem.n, 1, Part::All, Part::None, Structure::Derived});
  if (!is_definite(problem) && !is_input) list.push_back({"ipiv", DType::I32, problem.n, 1, Part::None, Part::All});
  if (solves) list.push_back(ab);
  add_updated(list, problem, solves ? right_hand_sides(problem) : ab);
  return list;
}

/// Calls `visit(place in the column, i, j, whether that is an entry of the band)`.
void each_place(const AnyMatrix& ab, Widths band, const auto& visit) {
  for (int64_t j = 0; j < ab.cols; ++j) {
    for (int64_t place = 0; place < ab.rows; ++place) {
      const int64_t i = j + place - (ab.rows - 1 - band.below);
      visit(place, i, j, i >= std::max<int64_t>(j - band.above, 0) && i < ab.cols);
    }
  }
}

/// A random band with as many diagonals on each side is well conditioned, and any other is made so by one large entry
/// in each row and column. Zeros stay, and so does a definite matrix's diagonal entry that is very negative.
void derive(const Problem& problem, const Operands& item) {
  const AnyMatrix ab = item["A"];
  const Widths band = widths_of(problem, has_factors(problem));
  double scale = 0;
  each_place(ab, band, [&](int64_t place, int64_t i, int64_t j, bool is_entry) {
    const double size = std::abs(verify::load(ab, place, j, 0));
    if (is_entry && i != j && std::isfinite(size)) scale = std::max(scale, size);
  });
  const auto terms = static_cast<double>(std::min(2 * ab.rows, ab.cols));
  const double large = (terms + 1) * (scale == 0 ? 1.5 : scale);
  const int64_t shift = std::min(band.below, band.above);
  each_place(ab, band, [&](int64_t place, int64_t i, int64_t j, bool is_entry) {
    Entry value = verify::load(ab, place, j, 0);
    const int64_t partner = shift == 0 ? j : j + (j / shift % 2 == 0 ? shift : -shift);
    if (has_factors(problem)) {
      value = i == j ? value + std::copysign(1, value.real()) : value / large;
    } else if (is_definite(problem)) {
      if (i == j) value = {(value.real() > -2 ? std::abs(value.real()) : value.real()) + large, NAN};
    } else if (band.below != band.above && i == (partner < ab.cols ? partner : j) && value != 0.0) {
      value += std::copysign(large, value.real());
    }
    verify::store(ab, place, j, 0, is_entry ? value : Entry(NAN, NAN));
  });
  const Span<int32_t> pivots = has_factors(problem) ? item.integers("ipiv") : Span<int32_t>();
  for (int64_t k = 0; k < std::ssize(pivots); ++k) {
    const auto chance = static_cast<int64_t>(1e6 * std::abs(verify::load(ab, ab.rows - 1 - band.below, k, 0)));
    pivots.data()[k] =
        static_cast<int32_t>(k + 1 + std::max<int64_t>(chance, 0) % std::min(band.below + 1, ab.cols - k));
  }
}

BoundCall bind(const Problem& problem, const Operands& given) {
  const std::string& op = problem.op().name;
  const AnyMatrix ab = given["A"];
  const AnyMatrix out = given["out"];
  const Span<int32_t> info = given.integers("info");
  if (is_definite(problem)) {
    const auto uplo = problem.flag<Uplo>("uplo");
    if (op == "pbtrf") return bind_call(erased::pbtrf, erased::pbtrf_buffer_size, ab, PbtrfOptions{uplo, info, out});
    if (op == "pbtrs")
      return bind_call(erased::pbtrs, erased::pbtrs_buffer_size, ab, given["B"], PbtrsOptions{uplo, out});
    return bind_call(erased::pbsv, erased::pbsv_buffer_size, ab, given["B"], PbsvOptions{uplo, info, out});
  }
  const auto [kl, ku] = widths_of(problem, false);
  const Span<int32_t> pivots = given.integers("ipiv");
  if (op == "gbtrf")
    return bind_call(erased::gbtrf, erased::gbtrf_buffer_size, ab, pivots, GbtrfOptions{kl, ku, info, out});
  const auto trans = problem.flag<Transpose>("trans");
  if (op == "gbtrs")
    return bind_call(erased::gbtrs, erased::gbtrs_buffer_size, ab, given["B"], pivots,
                     GbtrsOptions{kl, ku, trans, out});
  return bind_call(erased::gbsv, erased::gbsv_buffer_size, ab, given["B"], pivots,
                   GbsvOptions{kl, ku, trans, info, out});
}

verify::Ratios solve_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const AnyMatrix b = judged_columns(problem, before["B"]);
  const AnyMatrix x = judged_columns(problem, after.result("B"));
  if (is_definite(problem)) {
    const auto check = has_factors(problem) ? verify::band_cholesky_solve : verify::hermitian_band_solve;
    return check(before["A"], b, x, problem.flag<Uplo>("uplo"));
  }
  const verify::BandMatrix a{before["A"], problem.size("kl"), problem.size("ku")};
  const auto trans = problem.flag<Transpose>("trans");
  return has_factors(problem) ? verify::band_lu_solve(a, before.integers("ipiv"), b, x, trans)
                              : verify::band_solve(a, b, x, trans);
}

AnyMatrix factors_in(const Problem& problem, const Operands& after) {
  if (!problem.has("nrhs")) return after.result("A");
  return has_factors(problem) || problem.enabled("out") ? AnyMatrix{} : after["A"];
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const AnyMatrix factors = factors_in(problem, after);
  if (!factors.given()) return solve_residuals(problem, before, after);
  const verify::Ratios ratios =
      is_definite(problem)
          ? verify::band_cholesky(before["A"], factors, problem.flag<Uplo>("uplo"))
          : verify::band_lu({before["A"], problem.size("kl"), problem.size("ku")}, factors, after.integers("ipiv"));
  return problem.has("nrhs") ? verify::worst(ratios, solve_residuals(problem, before, after)) : ratios;
}

const char* broken_promise(const Problem& problem, const Operands& after, int64_t item) {
  const AnyMatrix factors = problem.enabled("out") ? AnyMatrix{} : factors_in(problem, after);
  bool changed = false;
  each_place(factors, widths_of(problem, true), [&](int64_t place, int64_t, int64_t j, bool is_entry) {
    changed |= !is_entry && !std::isnan(verify::load(factors, place, j, item).real());
  });
  return changed ? "it has changed a place that stands for no entry" : nullptr;
}

/// For an order well above the bandwidth.
double flops(const Problem& problem) {
  const auto [below, above] = widths_of(problem, true);
  const auto n = static_cast<double>(problem.n);
  const double lower = std::min(static_cast<double>(is_definite(problem) ? below + above : below), n);
  const double upper = is_definite(problem) ? lower : std::min(static_cast<double>(above), n);
  const double factorisation = has_factors(problem) ? 0 : (is_definite(problem) ? 1 : 2) * lower * upper + lower;
  return n * (factorisation + (problem.has("nrhs") ? (2 * (lower + upper) + 1) * problem.size("nrhs") : 0));
}

/// Each of the widths goes with each of the other settings.
Case define(const std::string& name, const std::vector<std::string>& settings) {
  const bool definite = name.starts_with('p');
  const bool solves = !name.ends_with("trf");
  std::vector<Parameter> parameters{size("kl", "2"), size("ku", "2")};
  if (definite) parameters = {size("kd", "2"), flag("uplo", "LU")};
  if (solves) parameters.push_back(size("nrhs", "1"));
  if (solves && !definite) parameters.push_back(flag("trans", "NTC"));
  parameters.push_back(toggle("out"));
  const auto grid = [&](std::vector<int64_t> orders, std::initializer_list<int> widths) {
    TuningGrid made{std::move(orders), {}, {1}};
    for (const int width : widths) {
      made.variants.push_back(definite ? fmt::format("kd={}", width) : fmt::format("kl={0} ku={0}", width));
      if (name.ends_with("sv")) made.variants.back() += " out=1";
      if (name.ends_with("trs") && width <= 32) made.variants.push_back(made.variants.back() + " nrhs=16");
    }
    return made;
  };
  return {.name = name,
          .parameters = parameters,
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = flops,
          .variants = settings,
          .quick = grid({256}, {1, 2, 8, 32}),
          .full = grid({32, 256, 2048}, {1, 2, 4, 8, 16, 32, 64, 128}),
          .broken_promise = broken_promise,
          .derive = derive,
          .any_order = true,
          .borrows_kernels = true,
          .level = name.ends_with("sv") ? 1 : 0};
}

const Registration gbtrf_case([] {
  return define("gbtrf", {"", "kl=7 ku=9", "kl=0 ku=3", "kl=20 ku=0 out=1", "kl=3 ku=5 out=1", "kl=14 ku=18"});
});
const Registration gbtrs_case([] {
  return define("gbtrs", {"", "kl=7 ku=9 trans=C nrhs=3 out=1", "kl=0 ku=3 trans=T", "kl=20 ku=0 nrhs=5",
                          "kl=19 ku=18 trans=T out=1"});
});
const Registration gbsv_case([] {
  return define("gbsv", {"", "kl=7 ku=9 trans=C out=1", "kl=1 ku=1 out=1", "kl=20 ku=3 nrhs=3 out=1",
                         "kl=3 ku=5 trans=C nrhs=2", "kl=14 ku=18", "kl=0 ku=0 trans=T"});
});
const Registration pbtrf_case([] {
  return define("pbtrf", {"", "kd=7 uplo=U", "kd=0", "kd=21 uplo=U out=1", "kd=16 out=1"});
});
const Registration pbtrs_case([] {
  return define("pbtrs", {"", "kd=7 uplo=U nrhs=3 out=1", "kd=0 nrhs=2", "kd=21 uplo=U", "kd=16 out=1"});
});
const Registration pbsv_case([] {
  return define("pbsv", {"", "kd=7 uplo=U out=1", "kd=1 uplo=U out=1", "kd=0 out=1", "kd=21 uplo=U nrhs=3",
                         "kd=16 nrhs=2 out=1"});
});

}  // namespace
}  // namespace batchlas::cases
