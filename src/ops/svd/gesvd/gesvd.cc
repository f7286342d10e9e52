#include "batchlas/ops/gesvd.hh"

#include "descriptions/described.hh"
#include "ops/qr/geqrf/call.hh"
#include "ops/qr/ormqr/call.hh"
#include "ops/svd/gebrd/call.hh"
#include "ops/svd/gesvd/kernel_revisit.hh"
#include "ops/svd/gesvd/scaled.hh"
#include "ops/svd/gesvd/tree.hh"
#include "ops/tridiagonal/steqr_bdsqr/call.hh"
#include "select/choose.hh"
#include "select/vendor_loop.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Gesvd checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& s, const AnyMatrix& u,
              const AnyMatrix& vh, const GesvdOptions& options) {
  arguments.lead("A", a);
  const int64_t k = std::min(a.rows, a.cols);
  const Job jobu = arguments.flag("jobu", options.jobu, {Job::None, Job::Thin, Job::All});
  const Job jobvh = arguments.flag("jobvh", options.jobvh, {Job::None, Job::Thin, Job::All});
  return {.a = arguments.input("A", a, {a.rows, a.cols}),
          .s = arguments.output("s", s, {k, 1, real_type(a.dtype)}),
          .u = jobu == Job::None ? AnyMatrix{} : arguments.output("U", u, {a.rows, jobu == Job::All ? a.rows : k}),
          .v = jobvh == Job::None ? AnyMatrix{}
                                  : arguments.output("Vh", vh, {jobvh == Job::All ? a.cols : k, a.cols}).transposed(),
          .all_u = jobu == Job::All,
          .all_v = jobvh == Job::All,
          .info = arguments.info(options.info)};
}

ScaledSvd scaled(Context& context, const Gesvd& call) {
  AnyMatrix work = aligned_scratch(context, call.dtype(), call.long_side(), call.short_side(), call.a.batch);
  if (call.a.ragged()) {
    const SortSides sides{
        .a = call.a, .longer = integers(context, 1, work.batch), .shorter = integers(context, 1, work.batch)};
    run_pass(context, sides);
    work.active_rows = sides.longer;
    work.active_cols = sides.shorter;
  }
  // Another op's vectors are scratch, in a layout that suits the steps. A user's may not be, which only slows a CPU.
  const bool suits = context.callers().size() > 1 || (context.device().is_gpu() && !call.a.ragged());
  const bool lie_alike = !call.a.ragged() || (!call.wide() && call.a.active_rows == call.a.active_cols);
  return {context, call, work, false, suits && lie_alike};
}

void bidiagonalise(Context& context, const Gesvd& call, const Knobs& /*knobs*/) {
  const ScaledSvd svd = scaled(context, call);
  const int64_t k = call.short_side();
  const int64_t batch = call.a.batch;
  if (svd.left.given() && (call.a.ragged() || svd.left.rows > k)) run_pass(context, Move{.to = svd.left});
  if (k == 0) {
    context.step("clear", [&] { context.queue().zero_bytes(svd.failures, sizeof(int32_t) * batch); });
    return svd.write_results(context, call);
  }
  const AnyMatrix turned = svd.work.transposed();
  const AnyMatrix e = reals_for(context, svd.work, k - 1);
  const AnyMatrix tauq = sized(context.scratch(call.dtype(), k, 1, batch), turned);
  const AnyMatrix taup = context.scratch(call.dtype(), k, 1, batch);
  context.run(Gebrd{.a = svd.work, .out = {}, .d = svd.values, .e = e, .tauq = tauq, .taup = taup});
  {
    const Context::Scope scope(context);
    const auto square = [&](const AnyMatrix& wanted) {
      if (!call.vectors()) return AnyMatrix{};
      return wanted.given() ? wanted.block(0, 0, k, k) : context.scratch(call.dtype(), k, k, batch);
    };
    context.run(Bdsdc{{.d = sized(svd.values, turned),
                       .e = e,
                       .values = svd.values,
                       .left = square(svd.left),
                       .right = square(svd.right),
                       .info = svd.failures,
                       .singular = true,
                       .any_signs = true,
                       .loan = call.loan}});
  }
  if (call.loan.given()) run_pass(context, Move{.to = svd.left.block(k, 0, svd.left.rows - k, k), .diagonal = 0});
  if (svd.left.given()) context.run(Ormqr{.v = svd.work, .tau = tauq, .c = svd.left, .out = svd.left});
  if (svd.right.given() && k > 1) {
    // The rows hold the conjugates of P's reflectors.
    const bool complex = is_complex(call.dtype());
    if (complex) run_groups(context, CopyBand{.from = taup, .to = taup, .conjugate = true});
    const AnyMatrix rows = svd.right.block(1, 0, k - 1, k);
    context.run(Ormqr{.v = turned.block(1, 0, k - 1, k - 1),
                      .tau = taup.block(0, 0, k - 1, 1),
                      .c = rows,
                      .out = rows,
                      .conjugate = complex});
  }
  svd.write_results(context, call);
}

/// Starts with a QR factorisation, as a tall matrix has the same singular values and right vectors as its R.
void triangularise(Context& context, const Gesvd& call, const Knobs& /*knobs*/) {
  const ScaledSvd svd = scaled(context, call);
  const int64_t k = call.short_side();
  const AnyMatrix tau = context.scratch(call.dtype(), k, 1, call.a.batch);
  context.run(Geqrf{.a = svd.work, .out = svd.work, .tau = tau});
  if (svd.left.given()) run_pass(context, Move{.to = svd.left});
  const AnyMatrix top = svd.work.block(0, 0, k, k);
  const AnyMatrix r = svd.left.given() ? scratch_like(context, top) : top;
  run_pass(context, Move{.from = top, .to = r, .portion = Portion::Upper});
  context.run(Gesvd{.a = r,
                    .s = svd.values,
                    .u = svd.left.given() ? svd.left.block(0, 0, k, k) : AnyMatrix{},
                    .v = svd.right,
                    .info = svd.failures,
                    .relative = false});
  if (svd.left.given()) context.run(Ormqr{.v = svd.work, .tau = tau, .c = svd.left, .out = svd.left});
  svd.write_results(context, call, true);
}

Refusal oblong(const Gesvd& call, const Knobs& /*knobs*/) {
  if (call.loan.given()) return "its caller has too little workspace left";
  return call.short_side() > 0 && call.a.rows != call.a.cols ? nullptr : "it is square or empty";
}

Refusal fits_in_cache(const Gesvd& call) {
  return call.short_side() <= 128 && call.long_side() <= 512 ? nullptr : "a side is above 512, or both are above 128";
}

Refusal has_values_in_cache(const Gesvd& call) { return call.a.empty() ? "it is empty" : fits_in_cache(call); }

bool graded_fits_on_chip(const Context& context, const Gesvd& call) {
  return !context.device().is_gpu() ||
         GradedLayout(call).bytes + reduction_bytes <= context.stream().limits.shared_bytes;
}

/// After a kernel it takes no workspace if it can help it, and else it reuses the route's. `rotates` is as for
/// `AccuracyLimits`.
void look_again(Context& context, const Gesvd& call, bool after_kernel, bool rotates) {
  const bool on_chip = after_kernel && graded_fits_on_chip(context, call);
  // A GPU takes longer to start a block than to screen an item.
  const int64_t most_groups = on_chip || !after_kernel ? 4096 : 256;
  RecomputeGraded pass{.call = call,
                       .accuracy = AccuracyLimits::of(call.dtype(), rotates),
                       .share = context.device().is_gpu() ? (call.a.batch - 1) / most_groups + 1 : 1};
  if (!on_chip) pass.memory = context.scratch(DType::I32, pass.layout().bytes / 4, 1, pass.groups()).item<char>(0);
  context.step(RecomputeGraded::name, [&] {
    if (!context.device().is_gpu()) return revisit_on_cpu<revisit_isa>(pass);
    const GroupNeeds needs = pass.needs();
    run_groups_on_gpu(context.stream(), pass, {group_threads(context.stream().limits, needs), needs.bytes, nullptr});
  });
}

/// Follows a family with `RecomputeGraded`.
FamilyOf<Gesvd> revisited(FamilyOf<Gesvd> family, bool rotates = false) {
  const bool kernel = family.is_kernel();
  family.can_run = [=, kind = family.kind, inner = family.can_run](const Context& context, const void* erased,
                                                                   const Knobs& knobs) -> Refusal {
    const Gesvd& call = *static_cast<const Gesvd*>(erased);
    if (call.products() && kind != FamilyKind::Gpu) return "it forms no products of the vectors";
    if (const Refusal refusal = inner(context, erased, knobs)) return refusal;
    return !rotates || graded_fits_on_chip(context, call) ? nullptr : "a graded item does not fit in shared memory";
  };
  family.run = [=, inner = family.run](Context& context, const void* erased, const Knobs& knobs) {
    {
      const Context::Scope scope(context);
      inner(context, erased, knobs);
    }
    const Gesvd& call = *static_cast<const Gesvd*>(erased);
    if ((call.relative || call.shifts != nullptr) && !call.a.empty()) look_again(context, call, kernel, rotates);
  };
  return family;
}

/// Its largest items would not fit on chip for the second look, which then takes scratch.
FamilyOf<Gesvd> bidiagonal_on_chip() {
  FamilyOf<Gesvd> family = revisited(ragged_too(gpu_family<Gesvd>("bidiagonal", gesvd_bidiagonal)));
  family.kind = FamilyKind::GpuDriver;
  return family;
}

const auto& gesvd_op = define_op<Gesvd>({
    .name = "gesvd",
    .fields = {exact_key("type"), exact_key("vectors"), log_key("m", 2), log_key("n", 3), log_key("batch")},
    .key =
        [](const Gesvd& call) {
          return Key{call.dtype(), KeyValue::whether(call.vectors()), call.long_side(), call.short_side(),
                     call.a.batch};
        },
    .families = {revised(2,
                         revisited(ragged_too(gpu_family<Gesvd>("jacobi", gesvd_jacobi, {{"chunks", {4, 2}}})), true)),
                 revisited(gpu_family<Gesvd>("thread", gesvd_thread), true), bidiagonal_on_chip(),
                 revisited(ragged_too(
                     cpu_family<Gesvd>("bidiagonal", has_values_in_cache, BATCHLAS_PER_ISA(gesvd_lanes_bidiagonal)))),
                 revisited(ragged_too(cpu_family<Gesvd>("jacobi", fits_in_cache, BATCHLAS_PER_ISA(gesvd_lanes_jacobi))),
                           true),
                 revisited(driver<Gesvd>("qr", oblong, triangularise)),
                 revisited(ragged_too(driver<Gesvd>("blocked", always, bidiagonalise))), revisited(gesvd_tree()),
                 revisited(vendor_family<Gesvd>()), revisited(vendor_loop_family<Gesvd>())},
});

const Described gesvd_description(
    erased::gesvd, gesvd<Complex>, gesvd_op, checked,
    {.summary = {.does = "Singular value decomposition", .cuda = "A loop of `gesvd`", .cpu = "`gesdd`"},
     .operands = {input("a"), "s", optional("u"), optional("vh")},
     .c = "jobu jobvh m n a[m,n] s[min(m,n)] u[m,jobu=='A'?m:min(m,n)] vh[jobvh=='A'?n:min(m,n),n] info"});

}  // namespace

bool ops::forms_products(const Context& context, const Gesvd& call) {
  // The products of larger items are better left to gemm.
  if (!context.device().is_gpu() || call.a.empty() || call.long_side() > 32) return false;
  const std::string_view pin = pin_of(context, gesvd_op);
  return std::ranges::any_of(gesvd_op.candidates(true), [&](const Candidate& route) {
    const bool allowed = pin.empty() || pin == "native" || pin.starts_with(route.family->name);
    return allowed && route.family->can_run(context, &call, route.knobs) == nullptr;
  });
}

constinit decltype(erased::gesvd) erased::gesvd{gesvd_description};

}  // namespace batchlas
