#include "cases/case.hh"

#include "batchlas/ops/hemm.hh"
#include "batchlas/ops/symm.hh"
#include "batchlas/ops/trmm.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

using verify::Form;

bool on_left(const Problem& problem) { return problem.flag<Side>("side") == Side::Left; }
int64_t order_of(const Problem& problem) { return on_left(problem) ? problem.size("m") : problem.n; }

template <Form::Kind Kind>
Form form_of(const Problem& problem) {
  return {Kind, problem.flag<Uplo>("uplo"), Kind == Form::Triangular ? problem.flag<Diag>("diag") : Diag::NonUnit};
}

template <Form::Kind Kind>
std::vector<Operand> operands(const Problem& problem) {
  const Form form = form_of<Kind>(problem);
  const int64_t m = problem.size("m");
  std::vector<Operand> list{
      {"A", problem.dtype, order_of(problem), order_of(problem), factor_part(problem, triangle(form.uplo, form.diag)),
       Part::None, Kind == Form::Hermitian ? Structure::RealDiagonal : Structure::General},
      {"B", problem.dtype, m, problem.n, factor_part(problem)}};
  if (Kind == Form::Triangular) {
    list.push_back({"C", problem.dtype, m, problem.n, Part::None, Part::All});
  } else {
    add_updated(list, problem, {"C", problem.dtype, m, problem.n, added_part(problem), Part::All});
  }
  return list;
}

template <class Options, const auto& Run, const auto& Size>
BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(Run, Size, given["A"], given["B"], given["C"],
                   Options{problem.number("alpha"), problem.number("beta"), problem.flag<Side>("side"),
                           problem.flag<Uplo>("uplo"), given["out"]});
}

BoundCall bind_trmm(const Problem& problem, const Operands& given) {
  return bind_call(erased::trmm, erased::trmm_buffer_size, given["A"], given["B"], given["C"],
                   TrmmOptions{.alpha = problem.number("alpha"),
                               .side = problem.flag<Side>("side"),
                               .uplo = problem.flag<Uplo>("uplo"),
                               .trans = problem.flag<Transpose>("trans"),
                               .diag = problem.flag<Diag>("diag")});
}

template <Form::Kind Kind>
verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const bool left = on_left(problem);
  verify::ProductOptions options{.alpha = problem.number("alpha"), .sample = sample_of(problem)};
  (left ? options.formA : options.formB) = form_of<Kind>(problem);
  if (Kind == Form::Triangular) {
    (left ? options.transA : options.transB) = problem.flag<Transpose>("trans");
  } else {
    options.beta = problem.number("beta");
  }
  return verify::product(before[left ? "A" : "B"], before[left ? "B" : "A"], before["C"], after.result("C"), options);
}

template <Form::Kind Kind>
double flops(const Problem& problem) {
  return (Kind == Form::Triangular ? 1.0 : 2.0) * problem.size("m") * problem.n * order_of(problem);
}

template <Form::Kind Kind>
Case define(const char* name, BoundCall (*bind)(const Problem&, const Operands&)) {
  return {
      .name = name,
      .parameters = {size("m", "n"), flag("side", "LR"), flag("uplo", "LU"), number("alpha", "1"), number("beta", "0"),
                     toggle("out"), toggle("ragged")},
      .operands = operands<Kind>,
      .bind = bind,
      .residuals = residuals<Kind>,
      .flops = flops<Kind>,
      .variants = {"", "uplo=U alpha=-0.75+0.5i beta=1.25-2i", "side=R beta=1 out=1", "side=R uplo=U m=19 alpha=2",
                   "m=37 uplo=U out=1", "alpha=0 beta=-3+1i", "ragged=1 beta=1", "ragged=1 side=R uplo=U m=5", "m=0"},
      .quick = quick_wide_grid(),
      .full = full_wide_grid({"", "uplo=U", "side=R", "side=R uplo=U", "ragged=1"}),
      .any_order = true,
      .tiled = true,
      .borrows_kernels = true};
}

Case define_symm() {
  return define<Form::Symmetric>("symm", bind<SymmOptions, erased::symm, erased::symm_buffer_size>);
}
Case define_hemm() {
  return define<Form::Hermitian>("hemm", bind<HemmOptions, erased::hemm, erased::hemm_buffer_size>);
}

Case define_trmm() {
  Case trmm = define<Form::Triangular>("trmm", bind_trmm);
  trmm.parameters = {size("m", "n"),     flag("side", "LR"),   flag("uplo", "LU"), flag("trans", "NTC"),
                     flag("diag", "NU"), number("alpha", "1"), toggle("ragged")};
  trmm.variants = {"",
                   "uplo=U diag=U alpha=-0.75+0.5i",
                   "side=R trans=C",
                   "side=R uplo=U diag=U m=19",
                   "trans=C diag=U",
                   "uplo=U trans=T m=37",
                   "side=R uplo=U trans=C",
                   "side=R",
                   "alpha=0",
                   "ragged=1 uplo=U",
                   "ragged=1 side=R trans=T diag=U m=5"};
  return trmm;
}

const Registration symm_registration(define_symm);
const Registration hemm_registration(define_hemm);
const Registration trmm_registration(define_trmm);

}  // namespace
}  // namespace batchlas::cases
