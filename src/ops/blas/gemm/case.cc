#include "cases/case.hh"

#include "batchlas/ops/gemm.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  const int64_t m = problem.size("m");
  const int64_t k = problem.size("k");
  std::vector list{factor(problem, "A", "transA", m, k), factor(problem, "B", "transB", k, problem.n)};
  add_updated(list, problem, {"C", problem.dtype, m, problem.n, added_part(problem), Part::All});
  return list;
}

template <class Options>
Options options_of(const Problem& problem) {
  return {.alpha = problem.number("alpha"),
          .beta = problem.number("beta"),
          .transA = problem.flag<Transpose>("transA"),
          .transB = problem.flag<Transpose>("transB"),
          .precision = problem.flag<Precision>("precision")};
}

BoundCall bind(const Problem& problem, const Operands& given) {
  auto options = options_of<GemmOptions>(problem);
  options.out = given["out"];
  return bind_call(erased::gemm, erased::gemm_buffer_size, given["A"], given["B"], given["C"], options);
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  auto options = options_of<verify::ProductOptions>(problem);
  options.sample = sample_of(problem);
  return verify::product(before["A"], before["B"], before["C"], after.result("C"), options);
}

double flops(const Problem& problem) { return 2.0 * problem.size("m") * problem.n * problem.size("k"); }

Case define() {
  return {
      .name = "gemm",
      .parameters = {size("m", "n"), size("k", "n"), flag("transA", "NTC"), flag("transB", "NTC"), number("alpha", "1"),
                     number("beta", "0"), flag("precision", "ET"), toggle("out"), toggle("ragged")},
      .operands = operands,
      .bind = bind,
      .residuals = residuals,
      .flops = flops,
      .variants = {"", "transA=C alpha=-0.75+0.5i beta=1.25-2i", "transB=C beta=1 out=1",
                   "transA=T transB=T m=5 k=11 alpha=2 out=1", "transA=C transB=T m=19 beta=-1",
                   "transA=T transB=C k=3 beta=0.5+1i", "transB=T m=1 k=64", "transA=T m=64 k=1 beta=2",
                   "transA=C transB=C m=2 k=2 precision=T", "alpha=0 beta=-3+1i", "k=0 beta=0.5 out=1", "alpha=0",
                   "m=0", "ragged=1", "ragged=1 transA=C m=37 k=70 beta=2 out=1", "precision=T transB=T k=41"},
      .quick = quick_wide_grid({"", "transA=T", "transB=T k=8 beta=1", "k=32 beta=1", "ragged=1", "precision=T"})
                   .with({"transA=T k=8n"}, {16, 32, 64})
                   .with({"transA=T m=32", "m=8n k=32 beta=1"}, {32, 64, 128})
                   .with({"m=64 k=64 beta=1", "m=128 k=128 beta=1"}, {256, 512})
                   .with({"m=256 k=256 beta=1"}, {512}),
      .full = full_wide_grid({"", "transA=T", "transB=T", "transA=T transB=T", "transB=T k=8 beta=1",
                              "transB=T k=32 beta=1", "k=8 beta=1", "k=32 beta=1", "k=128 beta=1 pad=3",
                              "transA=T k=8n", "ragged=1", "precision=T"}),
      .any_order = true,
      .tiled = true};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
