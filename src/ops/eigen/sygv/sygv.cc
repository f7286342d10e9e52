// With B = L Lᴴ, the eigenvalues are those of L⁻¹ A L⁻ᴴ, and the vectors are L⁻ᴴ times its own.
#include "batchlas/ops/sygv.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/blas/trsm/call.hh"
#include "ops/cholesky/potrf/call.hh"
#include "ops/eigen/sygv/call.hh"
#include "ops/eigen/sygv/kernel_status.hh"
#include "passes/run_normalise.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Sygv checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& w,
             const SygvOptions& options) {
  arguments.lead("A", a);
  const runtime::Shape square{a.rows, a.rows};
  const bool vectors = arguments.flag("jobz", options.jobz, {Job::None, Job::Vectors}) == Job::Vectors;
  const AnyMatrix first = ops::square(vectors ? a : arguments.input("A", a, square));
  return {{.a = first,
           .w = arguments.output("w", w, {a.rows, 1, real_type(a.dtype)}),
           .vectors = vectors ? arguments.updated("A", a, options.out, square) : AnyMatrix{},
           .uplo = arguments.flag("uplo", options.uplo),
           .info = arguments.info(options.info)},
          sized(arguments.with_active_rows("B", arguments.input("B", b, square), first.active_rows), first, first)};
}

/// The factors of B and their `info`. A shared B is factorised once.
std::pair<AnyMatrix, AnyMatrix> factorise(Context& context, const Sygv& call) {
  if (call.codes.given()) return {call.b, call.codes};
  const bool shared = call.b.stride == 0 && !call.b.ragged();
  const AnyMatrix b = shared ? call.b.items(0, 1) : call.b;
  const AnyMatrix factor = scratch_like(context, b);
  const AnyMatrix codes = context.scratch(DType::I32, 1, 1, b.batch);
  context.run(Potrf{.a = b, .out = factor, .uplo = call.uplo, .fill = true, .info = codes.item<int32_t>(0)});
  if (!shared) return {factor, codes};
  return {detail::broadcast(factor, call.b.batch), detail::broadcast(codes, call.b.batch)};
}

void reduce(Context& context, const Sygv& call, const Knobs& /*knobs*/) {
  const bool upper = call.uplo == Uplo::Upper;
  const bool complex = is_complex(call.dtype());
  const auto [factor, codes] = factorise(context, call);
  const AnyMatrix c = scratch_like(context, call.a);
  const AnyMatrix values = reals_for(context, c, c.rows);
  const Scales scales = scales_for(context, c);
  int32_t* const solved = integers(context, 1, c.batch);
  normalise(context, {.from = upper ? call.a.transposed() : call.a,
                      .to = c,
                      .scales = scales,
                      .shape = Normalise::Shape::Hermitian,
                      .conjugate = upper});
  // The transpose of an upper factor is the conjugate of L.
  const AnyMatrix l = upper ? factor.transposed() : factor;
  context.run(Trsm{.a = l, .b = c, .x = c, .alpha = {1}, .conjugate = complex && upper});
  context.run(Trsm{.a = l, .b = c.transposed(), .x = c.transposed(), .alpha = {1}, .conjugate = complex && !upper});
  context.run(Syev{.a = c, .w = values, .vectors = call.vectors.given() ? c : AnyMatrix{}, .info = solved});
  if (call.vectors.given())
    context.run(Trsm{.a = l.transposed(), .b = c, .x = c, .alpha = {1}, .upper = true, .conjugate = complex && !upper});
  run_pass(context, ReportCholeskyFailure{.b = call.b, .codes = codes, .info = solved});
  run_groups(context, WriteResults{.shape = c,
                                   .scales = scales,
                                   .values = {values, call.w},
                                   .left = {c, call.vectors},
                                   .failures = solved,
                                   .info = call.info});
}

const auto& sygv_op = define_op<Sygv>({
    .name = "sygv",
    .fields = {exact_key("type"), log_key("n", 3), log_key("batch")},
    .key = [](const Sygv& call) { return Key{call.dtype(), call.order(), call.a.batch}; },
    .families = {ragged_too(driver<Sygv>("cholesky", always, reduce))},
});

const Described sygv_description(erased::sygv, sygv<Complex>, sygv_op, checked,
                                 {.summary = {.does = "Generalised Hermitian eigenproblem"},
                                  .operands = {"a", input("b"), "w"},
                                  .c = "jobz uplo n a[n] b[n] w[n] info"});

}  // namespace

constinit decltype(erased::sygv) erased::sygv{sygv_description};

}  // namespace batchlas
