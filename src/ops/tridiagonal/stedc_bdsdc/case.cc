#include "cases/spectra.hh"

#include "batchlas/ops/bdsdc.hh"
#include "batchlas/ops/stedc.hh"

namespace batchlas::cases {
namespace {

/// Only vectors have a choice of routes.
Case with_grids(Case op) {
  op.quick = {{24, 32, 48, 64, 96, 128, 144, 192, 256}, {""}, {128}};
  op.full = {{24, 32, 48, 64, 96, 128, 256, 512, 1024}, {""}, {16, 128, 1024}};
  op.level = 1;
  return op;
}

Case define_stedc() {
  Case op = with_grids(tridiagonal_case());
  op.name = "stedc";
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(
        erased::stedc, erased::stedc_buffer_size, given["A"], given["e"], given["Z"],
        StedcOptions{.jobz = problem.flag<Job>("jobz"), .info = given.integers("info"), .out = given["out"]});
  };
  return op;
}

Case define_bdsdc() {
  Case op = with_grids(bidiagonal_case());
  op.name = "bdsdc";
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::bdsdc, erased::bdsdc_buffer_size, given["A"], given["e"], given["U"], given["Vh"],
                     BdsdcOptions{.jobz = problem.flag<Job>("jobz"),
                                  .uplo = problem.flag<Uplo>("uplo"),
                                  .info = given.integers("info"),
                                  .out = given["out"]});
  };
  return op;
}

const Registration stedc_registration(define_stedc);
const Registration bdsdc_registration(define_bdsdc);

}  // namespace
}  // namespace batchlas::cases
