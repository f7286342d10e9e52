// The symmetric forms have no kernels and no tables of their own: each runs its Hermitian op without the conjugates.
#include "batchlas/ops/sysv.hh"
#include "batchlas/ops/sytrf.hh"
#include "batchlas/ops/sytrs.hh"
#include "descriptions/described.hh"
#include "ops/blas/trsm/call.hh"
#include "ops/indefinite/hetrf_hetrs_hesv_sytrf_sytrs_sysv/kernel_panel.hh"
#include "ops/indefinite/hetrf_hetrs_hesv_sytrf_sytrs_sysv/kernel_steps.hh"
#include "ops/lu/getrs/after_factors.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

enum class Symmetry : uint8_t { Symmetric, Hermitian };

template <Symmetry Kind>
void set_flags(runtime::Arguments& arguments, Ldl& call, const auto& options) {
  call.upper = arguments.flag("uplo", options.uplo) == Uplo::Upper;
  call.hermitian = Kind == Symmetry::Hermitian && is_complex(call.dtype());
  call.bounded = options.bounded;
}

void set_reports(runtime::Arguments& arguments, Ldl& call, const auto& options) {
  if (is_complex(call.dtype()) && !call.hermitian && !(options.positive.empty() && options.negative.empty()))
    runtime::reject("{}: a complex symmetric matrix has no positive and negative eigenvalues", arguments.op());
  call.info = arguments.info(options.info);
  call.positive = arguments.optional_indices("positive", options.positive, 1);
  call.negative = arguments.optional_indices("negative", options.negative, 1);
}

template <Symmetry Kind>
Ldl checked_factor(runtime::Arguments& arguments, const AnyMatrix& a, Span<int32_t> pivots,
                   const HetrfOptions& options) {
  arguments.lead("A", a);
  Ldl call{.a = square(a),
           .factors = square(arguments.updated("A", a, options.out, {a.rows, a.rows})),
           .pivots = arguments.indices("pivots", pivots, a.rows)};
  set_flags<Kind>(arguments, call, options);
  set_reports(arguments, call, options);
  return call;
}

template <Symmetry Kind>
Ldl checked_substitution(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b,
                         Span<const int32_t> pivots, const HetrsOptions& options) {
  arguments.lead("B", b);
  Ldl call{.a = square(arguments.input("A", a, {b.rows, b.rows})), .factorises = false};
  call.b = arguments.with_active_rows("B", b, call.a.active_rows);
  call.x = arguments.updated("B", call.b, options.out, {b.rows, b.cols});
  call.pivots = const_cast<int32_t*>(arguments.given_indices("pivots", pivots, a.rows));
  set_flags<Kind>(arguments, call, options);
  return call;
}

template <Symmetry Kind>
Ldl checked_solver(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b, Span<int32_t> pivots,
                   const HesvOptions& options) {
  auto call = checked_system<Ldl>(arguments, a, b, options.out);
  if (call.in_place) call.factors = call.a;
  call.pivots = arguments.optional_indices("pivots", pivots, a.rows);
  set_flags<Kind>(arguments, call, options);
  set_reports(arguments, call, options);
  return call;
}

/// A panel's update takes the lower triangle as a few blocks of columns, and spoils what they hold above it.
void factor_by_panels(Context& context, const Ldl& call, const Knobs& knobs) {
  const auto n = static_cast<int>(call.order());
  const int nb = knobs["nb"];
  const AnyMatrix copy = context.scratch(call.dtype(), ldl::rows_of_copy(call), n + 1, call.a.batch);
  const AnyMatrix lefts = aligned_scratch(context, call.dtype(), n - nb, nb + 1, call.a.batch);
  const AnyMatrix rights = context.scratch(call.dtype(), nb + 1, n - nb, call.a.batch);
  for (int begin = 0; begin < n; begin += nb) {
    const int end = std::min(begin + nb, n);
    const int rest = n - end;
    run_groups(context, ldl::FactorPanel{call, copy, begin, end, lefts.block(0, 0, rest, nb + 1), rights});
    const int width = (rest + 511) / 512 * 128;
    for (int first = 0; first < rest; first += width) {
      const AnyMatrix block = copy.block(end + first, end + first, rest - first, std::min(width, rest - first));
      context.run_uniform(Gemm{{.a = lefts.block(first, 0, block.rows, nb + 1),
                                .b = rights.block(0, first, nb + 1, block.cols),
                                .c = block,
                                .out = block,
                                .alpha = {-1},
                                .beta = {1}}});
    }
  }
}

Refusal above_one_panel(const Ldl& call, const Knobs& knobs) {
  return call.order() > knobs["nb"] ? nullptr : "the order is not above nb";
}

void solve_in_steps(Context& context, const Ldl& call, const Knobs& /*knobs*/) {
  const ldl::UnpackTriangle factors = ldl::unpack(context, call);
  const AnyMatrix work = context.scratch(call.dtype(), call.x.rows, call.x.cols, call.x.batch);
  const ldl::WithSides sides{factors, work};
  run_pass(context, ldl::GatherSides{sides});
  context.run_uniform(Trsm{.a = factors.l, .b = work, .x = work, .alpha = {1}, .unit = true});
  run_pass(context, ldl::DivideByBlocks{sides});
  context.run_uniform(Trsm{.a = factors.l.transposed(),
                           .b = work,
                           .x = work,
                           .alpha = {1},
                           .upper = true,
                           .unit = true,
                           .conjugate = call.hermitian});
  run_pass(context, ldl::ScatterSolutions{sides});
}

void factor_and_solve(Context& context, const Ldl& call, const Knobs& /*knobs*/) {
  Hetrf first{call};
  first.b = first.x = {};
  if (!call.factors.given()) first.factors = scratch_like(context, call.a);
  first.pivots = integers(context, call.order(), call.a.batch, call.pivots);
  first.info = integers(context, 1, call.a.batch, call.info);
  context.run(first);
  Hetrs second{call};
  second.a = first.factors;
  second.pivots = first.pivots;
  second.info = first.info;
  second.factorises = false;
  if (!call.x.empty()) context.run(second);
}

Refusal fits_lanes(const Ldl& call) { return fits_a_lane(call); }

/// `last` is the op's driver.
Op<Ldl>::Definition with_kernels(std::string name, FamilyOf<Ldl> last) {
  return {.name = std::move(name),
          .fields = {exact_key("type"), log_key("n", 3), log_key("nrhs"), log_key("batch")},
          .key =
              [](const Ldl& call) {
                return Key{call.dtype(), call.order(), std::max<int64_t>(call.x.cols, 1), call.a.batch};
              },
          .families = {ragged_too(gpu_family<Ldl>("rows", ldl_rows)),
                       cpu_family<Ldl>("lanes", fits_lanes, BATCHLAS_PER_ISA(ldl_lanes)),
                       ragged_too(cpu_family<Ldl>("columns", order_at_most<256>, BATCHLAS_PER_ISA(ldl_columns))),
                       ragged_too(std::move(last))}};
}

template <class Hermitian>
Op<Ldl>::Definition symmetric_form(const std::string& name, const std::string& other) {
  const auto run = [](Context& context, const Ldl& call, const Knobs&) { context.run(Hermitian{call}); };
  return {.name = name,
          .fields = {exact_key("type")},
          .key = [](const Ldl& call) { return Key{call.dtype()}; },
          .families = {ragged_too(driver<Ldl>(other, always, run))}};
}

const auto& hetrf_op = define_op<Ldl, Hetrf>(
    with_kernels("hetrf", driver<Ldl>("panels", above_one_panel, factor_by_panels, {{"nb", {32, 64}}})));
const auto& hetrs_op = define_op<Ldl, Hetrs>(with_kernels("hetrs", driver<Ldl>("steps", always, solve_in_steps)));
const auto& hesv_op = define_op<Ldl, Hesv>(with_kernels("hesv", driver<Ldl>("steps", always, factor_and_solve)));
const auto& sytrf_op = define_op<Ldl>(symmetric_form<Hetrf>("sytrf", "hetrf"));
const auto& sytrs_op = define_op<Ldl>(symmetric_form<Hetrs>("sytrs", "hetrs"));
const auto& sysv_op = define_op<Ldl>(symmetric_form<Hesv>("sysv", "hesv"));

Definition<2> factorisation(std::string_view does, std::string_view c) {
  return {.summary = {.does = does}, .operands = {"a", vectors("pivots")}, .c = c};
}
Definition<3> substitution(std::string_view does) {
  return {.summary = {.does = does},
          .operands = {input("a"), "b", input(vectors("pivots"))},
          .c = "uplo bounded n nrhs a[n] pivots[n] b[n,nrhs]"};
}
Definition<3> solver(std::string_view does, std::string_view c) {
  return {.summary = {.does = does}, .operands = {"a", "b", optional(vectors("pivots"))}, .c = c};
}

const Described hetrf_description(erased::hetrf, hetrf<Complex>, hetrf_op, checked_factor<Symmetry::Hermitian>,
                                  factorisation("LDLᴴ factorisation and inertia",
                                                "uplo bounded n a[n] pivots[n] positive negative info"));
const Described sytrf_description(erased::sytrf, sytrf<Complex>, sytrf_op, checked_factor<Symmetry::Symmetric>,
                                  factorisation("LDLᵀ factorisation", "uplo bounded n a[n] pivots[n] info"));
const Described hetrs_description(erased::hetrs, hetrs<Complex>, hetrs_op, checked_substitution<Symmetry::Hermitian>,
                                  substitution("Solve with LDLᴴ factors"));
const Described sytrs_description(erased::sytrs, sytrs<Complex>, sytrs_op, checked_substitution<Symmetry::Symmetric>,
                                  substitution("Solve with LDLᵀ factors"));
const Described hesv_description(erased::hesv, hesv<Complex>, hesv_op, checked_solver<Symmetry::Hermitian>,
                                 solver("Hermitian indefinite solve",
                                        "uplo bounded n nrhs a[n] pivots[n] b[n,nrhs] positive negative info"));
const Described sysv_description(erased::sysv, sysv<Complex>, sysv_op, checked_solver<Symmetry::Symmetric>,
                                 solver("Symmetric solve", "uplo bounded n nrhs a[n] pivots[n] b[n,nrhs] info"));

}  // namespace

ldl::UnpackTriangle ldl::unpack(Context& context, const Ldl& call) {
  const int64_t n = call.order();
  const int64_t batch = call.a.batch;
  const Decoded decoded{call, context.scratch(DType::I32, n, 1, batch).item<Step>(0), integers(context, n, batch),
                        integers(context, 2, batch)};
  const UnpackTriangle pass{decoded, context.scratch(call.dtype(), n, n, batch)};
  run_pass(context, DecodePivots{decoded});
  run_pass(context, pass);
  return pass;
}

constinit decltype(erased::hetrf) erased::hetrf{hetrf_description};
constinit decltype(erased::hetrs) erased::hetrs{hetrs_description};
constinit decltype(erased::hesv) erased::hesv{hesv_description};
constinit decltype(erased::sytrf) erased::sytrf{sytrf_description};
constinit decltype(erased::sytrs) erased::sytrs{sytrs_description};
constinit decltype(erased::sysv) erased::sysv{sysv_description};

}  // namespace batchlas
