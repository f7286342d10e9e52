#include "ops/general/hseqr/case.hh"

#include "batchlas/ops/trevc.hh"
#include "batchlas/ops/trsen.hh"
#include "batchlas/verify_general.hh"

namespace batchlas::cases {
namespace {

using verify::load;
using verify::store;

/// Makes "A" a Schur form. If it is real, two of each five rows begin a block, unless an entry for that is 0.
void make_schur_form(const Operands& item) {
  expose_failures(item);
  const AnyMatrix t = item["A"];
  for (int64_t j = 0; j < t.cols; ++j) {
    const bool may_pair = !is_complex(t.dtype) && j % 5 % 2 == 1 && j + 1 < t.cols;
    const double above = may_pair ? load(t, j, j + 1, 0).real() : 0;
    const double below = above != 0 ? -std::copysign(load(t, j + 1, j, 0).real(), above) : 0;
    for (int64_t i = j + 1; i < t.rows; ++i) store(t, i, j, 0, i == j + 1 ? below : 0);
    if (below != 0 && std::isfinite(load(t, j + 1, j + 1, 0).real())) store(t, j + 1, j + 1, 0, load(t, j, j, 0));
  }
}

std::complex<double> value_of(const AnyMatrix& t, int64_t k, int64_t item) {
  const auto part = [&](int64_t i) {
    if (i < 0 || i + 1 == t.rows) return 0.0;
    return std::sqrt(std::abs(load(t, i + 1, i, item))) * std::sqrt(std::abs(load(t, i, i + 1, item)));
  };
  return load(t, k, k, item) + std::complex<double>(0, part(k) - part(k - 1));
}

bool wants(const Problem& problem, const char* job) { return problem.flag<Job>(job) == Job::Vectors; }

Case define_trevc() {
  Case op{.name = "trevc",
          .parameters = {flag("jobvl", "NV"), flag("jobvr", "V"), toggle("z")},
          .variants = {"", "jobvl=V z=1"},
          .any_order = true,
          .borrows_kernels = true};
  op.operands = [](const Problem& problem) {
    std::vector list{general_operand(problem, Part::None), complex_result("VR", problem, problem.n), info_operand()};
    if (wants(problem, "jobvl")) list.push_back(complex_result("VL", problem, problem.n));
    if (problem.enabled("z")) list.push_back(given_vectors(problem, Part::None));
    return list;
  };
  op.derive = [](const Problem& /*problem*/, const Operands& item) {
    make_schur_form(item);
    set_identity(upside_down(item["Z"]));
  };
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::trevc, erased::trevc_buffer_size, given["A"], given["VL"], given["VR"],
                     TrevcOptions{problem.flag<Job>("jobvl"), Job::Vectors, given.integers("info"), given["Z"]});
  };
  op.residuals = [](const Problem& problem, const Operands& before, const Operands& after) {
    const AnyMatrix t = before["A"];
    const HostCopy w(after["VR"].dtype, t.rows, 1, t.batch,
                     [&](int64_t k, int64_t /*col*/, int64_t item) { return value_of(t, k, item); });
    const auto vectors = [&](const char* name) {
      return problem.enabled("z") ? upside_down(after[name]) : after[name];
    };
    return verify::general_eigenpairs(t, w, vectors("VL"), vectors("VR"), sample_of(problem));
  };
  op.flops = [](const Problem& problem) {
    return (problem.enabled("z") ? 4.0 : 1.0) / 3 * (wants(problem, "jobvl") ? 2 : 1) * std::pow(problem.n, 3);
  };
  op.broken_promise = [](const Problem& /*problem*/, const Operands& after, int64_t item) {
    const char* const left = misaligned_columns(after["VL"], item);
    return left != nullptr ? left : misaligned_columns(after["VR"], item);
  };
  return op;
}

/// The rows that "select" names, with their partners, must be counted. A block of order 1 keeps its value, unless that
/// underflows.
bool is_reordered(const Operands& before, const Operands& after, int64_t item) {
  const AnyMatrix t = before["A"];
  const AnyMatrix result = after.result("A");
  const int32_t* const select = before["select"].item<int32_t>(item);
  const int64_t count = after.integers("count").data()[item];
  double largest = 0;
  for (int64_t k = 0; k < t.rows; ++k) largest = std::max(largest, std::abs(load(t, k, k, item)));
  int64_t places[] = {count, 0};
  for (int64_t k = 0, order = 1; k < t.rows; k += order) {
    order = k + 1 < t.rows && load(t, k + 1, k, item) != 0.0 ? 2 : 1;
    int64_t& place = places[select[k] != 0 || select[k + order - 1] != 0];
    if (place + order > t.rows) return false;
    if (order == 1 && std::abs(load(result, place, place, item) - load(t, k, k, item)) > 1e-30 * largest) return false;
    place += order;
  }
  return places[1] == count;
}

Case define_trsen() {
  Case op{.name = "trsen",
          .parameters = {flag("jobz", "VN"), toggle("out"), toggle("ragged")},
          .variants = {"", "jobz=N out=1", "ragged=1"},
          .any_order = true,
          .borrows_kernels = true};
  op.operands = [](const Problem& problem) {
    std::vector<Operand> list{complex_result("w", problem),
                              {"select", DType::I32, problem.n, 1, Part::All, Part::None, Structure::Derived},
                              {"count", DType::I32, 1, 1, Part::None, Part::All},
                              info_operand()};
    add_updated(list, problem, general_operand(problem, Part::All));
    if (wants(problem, "jobz")) list.push_back(given_vectors(problem, Part::All));
    return list;
  };
  op.derive = [](const Problem& problem, const Operands& item) {
    make_schur_form(item);
    set_identity(item["Z"]);
    // Equal blocks are chosen alike, because LAPACK too may fail to exchange them.
    for (int64_t k = 0; k < problem.n; ++k) {
      const std::complex<double> value = value_of(item["A"], k, 0);
      int exponent = 0;
      const double digits = std::fmod(37 * std::frexp(std::abs(value), &exponent), 1);
      item.integers("select").data()[k] = digits < 0.45 && value.imag() <= 0 ? -3 : 0;
    }
  };
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(
        erased::trsen, erased::trsen_buffer_size, given["A"], given["w"], given["Z"],
        Span<const int32_t>(given.integers("select")),
        TrsenOptions{problem.flag<Job>("jobz"), given.integers("count"), given.integers("info"), given["out"]});
  };
  op.residuals = [](const Problem& problem, const Operands& before, const Operands& after) {
    verify::Ratios ratios =
        verify::schur_form(before["A"], after.result("A"), after["Z"], after["w"], sample_of(problem));
    for (int64_t item = 0; item < std::ssize(ratios); ++item) {
      if (!is_reordered(before, after, item)) ratios[item] = INFINITY;
    }
    return ratios;
  };
  op.flops = [](const Problem& problem) { return (wants(problem, "jobz") ? 3.0 : 1.5) * std::pow(problem.n, 3); };
  return op;
}

const Registration trevc_registration(define_trevc);
const Registration trsen_registration(define_trsen);

}  // namespace
}  // namespace batchlas::cases
