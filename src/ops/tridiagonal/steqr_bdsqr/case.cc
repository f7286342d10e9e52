#include "cases/spectra.hh"

#include "batchlas/ops/bdsqr.hh"
#include "batchlas/ops/steqr.hh"

namespace batchlas::cases {
namespace {

/// Vectors have a choice of routes only at small orders.
Case with_grids(Case op) {
  op.quick = TuningGrid{{8, 20, 32, 44, 64, 128}, {"jobz=N"}, {128}}.with({""}, {8, 32});
  op.full = TuningGrid{{4, 8, 16, 32, 64, 128, 256, 512, 1024}, {"jobz=N"}, {16, 128, 1024}}.with({""}, {8, 16, 32});
  return op;
}

Case define_steqr() {
  Case op = with_grids(tridiagonal_case());
  op.name = "steqr";
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(
        erased::steqr, erased::steqr_buffer_size, given["A"], given["e"], given["Z"],
        SteqrOptions{.jobz = problem.flag<Job>("jobz"), .info = given.integers("info"), .out = given["out"]});
  };
  return op;
}

Case define_bdsqr() {
  Case op = with_grids(bidiagonal_case());
  op.name = "bdsqr";
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::bdsqr, erased::bdsqr_buffer_size, given["A"], given["e"], given["U"], given["Vh"],
                     BdsqrOptions{.jobz = problem.flag<Job>("jobz"),
                                  .uplo = problem.flag<Uplo>("uplo"),
                                  .info = given.integers("info"),
                                  .out = given["out"]});
  };
  return op;
}

const Registration steqr_registration(define_steqr);
const Registration bdsqr_registration(define_bdsqr);

}  // namespace
}  // namespace batchlas::cases
