#include "cases/case.hh"

#include <cmath>

#include "batchlas/ops/expm.hh"
#include "batchlas/verify_functions.hh"

namespace batchlas::cases {
namespace {

Case define() {
  return {.name = "expm",
          .parameters = {toggle("ragged")},
          .operands = [](const Problem& problem) -> std::vector<Operand> {
            return {
                {"A", problem.dtype, problem.n, problem.n, Part::All, Part::None, Structure::General},
                {"C", problem.dtype, problem.n, problem.n, Part::None, Part::All, Structure::General, OnFailure::NaN},
                info_operand()};
          },
          .bind =
              [](const Problem&, const Operands& given) {
                return bind_call(erased::expm, erased::expm_buffer_size, given["A"], given["C"],
                                 ExpmOptions{given.integers("info")});
              },
          .residuals = [](const Problem&, const Operands& before,
                          const Operands& after) { return verify::exponential(before["A"], after["C"]); },
          // Five products for the polynomial, and a squaring each time the order grows fourfold.
          .flops =
              [](const Problem& problem) {
                return (10 + std::log2(std::max<double>(problem.n, 1))) * problem.n * problem.n * problem.n;
              },
          .variants = {"", "", "", "ragged=1"},
          .quick = {{2, 3, 4, 8, 12, 16, 32, 48, 64, 80, 96, 128}, {""}, {16}},
          .full = full_tiered_grid(),
          .any_order = true,
          .tiled = true,
          .level = 1};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
