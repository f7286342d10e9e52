#include "batchlas/ops/trevc.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/call.hh"
#include "ops/general/hseqr/kernel_write.hh"
#include "ops/general/hseqr/shared_passes.hh"
#include "ops/general/trevc_trsen/call.hh"
#include "ops/general/trevc_trsen/kernel_substitute.hh"
#include "ops/general/trevc_trsen/vectors.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Trevc checked(runtime::Arguments& arguments, const AnyMatrix& t, const AnyMatrix& vl, const AnyMatrix& vr,
              const TrevcOptions& options) {
  arguments.lead("T", t);
  const auto vectors = [&](const char* flag, Job job, const char* name, const AnyMatrix& v) {
    const bool wanted = arguments.flag(flag, job, {Job::None, Job::Vectors}) == Job::Vectors;
    return wanted ? arguments.output(name, v, {t.rows, t.rows, complex_type(t.dtype)}) : AnyMatrix{};
  };
  const Trevc call{.t = arguments.input("T", t, {t.rows, t.rows}),
                   .z = options.z.given() ? arguments.input("Z", options.z, {t.rows, t.rows}) : AnyMatrix{},
                   .left = vectors("jobvl", options.jobvl, "VL", vl),
                   .right = vectors("jobvr", options.jobvr, "VR", vr),
                   .info = arguments.info(options.info)};
  refuse_ragged(arguments);
  return call;
}

/// Sets `x` to the upper triangular matrix of the right eigenvectors.
void substitute(Context& context, const AnyMatrix& t, const AnyMatrix& x) {
  const Context::Scope scope(context);
  const auto n = static_cast<int>(t.rows);
  constexpr int height = SubstitutePanel::height;
  const AnyMatrix solved = context.scratch(t.dtype, std::min(height + 1, n), n, t.batch);
  run_pass(context, Move{.to = x, .diagonal = 0});
  for (int top = (n - 1) / height * height; top >= 0; top -= height) {
    const SubstitutePanel panel{t, x, solved, top, std::min(top + height, n)};
    run_groups(context, panel);
    if (top == 0) break;
    const int base = panel.base();
    const AnyMatrix sides = x.block(0, base, base, n - base);
    context.run(Gemm{{.a = t.block(0, base, base, panel.end - base),
                      .b = solved.block(0, base, panel.end - base, n - base),
                      .c = sides,
                      .out = sides,
                      .alpha = {-1},
                      .beta = {1}}});
  }
}

/// v = z x, in slabs of columns that each skip the zeros of the triangle x.
void transform_back(Context& context, const AnyMatrix& z, const AnyMatrix& x, bool lower, const AnyMatrix& v) {
  const int64_t n = x.rows;
  const int64_t slab = (n + 511) / 512 * 128;
  for (int64_t first = 0; first < n; first += slab) {
    const int64_t cols = std::min(slab, n - first);
    const int64_t top = lower ? first : 0;
    const int64_t depth = lower ? n - first : first + cols;
    const AnyMatrix out = v.block(0, first, n, cols);
    context.run(Gemm{
        {.a = z.block(0, top, n, depth), .b = x.block(top, first, depth, cols), .c = out, .out = out, .alpha = {1}}});
  }
}

void blocked(Context& context, const Trevc& call, const Knobs& /*knobs*/) {
  const ScaledForm form(context, call.t);
  run_pass(context, KeepBlocks{call.t, form.h, form.scales.status});
  const AnyMatrix w = context.scratch(complex_type(call.dtype()), call.t.rows, 1, call.t.batch);
  const int32_t* const status = form.scales.status;
  run_pass(context, WriteSchur{.h = form.h, .units = {}, .status = status, .w = w, .info = call.info});
  for (const bool left : {true, false}) {
    const AnyMatrix& result = left ? call.left : call.right;
    if (result.given()) find_vectors(context, form.h, call.z, {{}, w, {}, nullptr, status, left, result});
  }
}

const auto& trevc_op = define_op<Trevc>({
    .name = "trevc",
    .fields = {exact_key("type"), log_key("n", 3)},
    .key = [](const Trevc& call) { return Key{call.dtype(), call.t.rows}; },
    .families = {driver<Trevc>("blocked", always, blocked)},
});

const Described trevc_description(erased::trevc, trevc<Complex>, trevc_op, checked,
                                  {.summary = {.does = "Eigenvectors of a Schur form"},
                                   .operands = {input("t"), optional("vl"), optional("vr")},
                                   .options = {input("z")},
                                   .c = "jobvl jobvr n t[n] vl[n]:complex vr[n]:complex info"});

}  // namespace

// The left vectors are the right ones of Tᴴ, which is upper triangular again once its rows and columns are reversed.
void ops::find_vectors(Context& context, const AnyMatrix& t, const AnyMatrix& z, FinishVectors finish) {
  const Context::Scope scope(context);
  AnyMatrix x = square_scratch(context, t);
  AnyMatrix spare = square_scratch(context, t);
  if (finish.left) {
    run_pass(context, Reverse{t, spare, true});
    substitute(context, spare, x);
    run_pass(context, Reverse{x, spare, false});
    std::swap(x, spare);
  } else {
    substitute(context, t, x);
  }
  if (z.given()) transform_back(context, z, x, finish.left, spare);
  finish.packed = z.given() ? spare : x;
  if (context.device().is_gpu()) return run_pass(context, finish);
  context.step(FinishVectors::name, [&] { run_on_cpu(finish, 16 * t.rows); });
}

constinit decltype(erased::trevc) erased::trevc{trevc_description};

}  // namespace batchlas
