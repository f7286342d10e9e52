#include "batchlas/ops/syevx.hh"

#include "descriptions/described.hh"
#include "ops/eigen/syevx/drivers.hh"
#include "ops/eigen/syevx/operator.hh"
#include "ops/sparse/iluk_apply/checks.hh"
#include "runtime/queue_state.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace select;
using runtime::reject;

void check_range(Syevx& call, Range range, const SyevxOptions& options) {
  const int64_t spare = call.order() - call.w.rows;
  call.by_value = range == Range::Value;
  call.by_magnitude = range == Range::LargestMagnitude;
  call.largest = range == Range::Largest || (range == Range::Index && options.first == spare && spare > 0);
  call.first = range == Range::Index && !call.largest ? options.first : 0;
  if (call.by_value && !(options.low <= options.high))
    reject("syevx: low is {} and high {}, but low must not be above high", options.low, options.high);
  if (call.first < 0 || call.first > spare)
    reject("syevx: first is {} and w has {} entries, but there are {} eigenvalues", call.first, call.w.rows,
           call.order());
}

void check_method(runtime::Arguments& arguments, Syevx& call, const SyevxOptions& options) {
  using enum Method;
  using enum Preconditioner;
  Method method = arguments.flag("method", options.method, {Auto, Direct, DirectSubset, Filtered, LOBPCG});
  if (arguments.flag("preconditioner", options.preconditioner, {None, Jacobi, ILUK}) != None) {
    if (method != Auto && method != LOBPCG) reject("syevx: only LOBPCG takes a preconditioner");
    method = LOBPCG;
    call.preconditioner = options.preconditioner == Jacobi ? Syevx::Scaling::Diagonal : Syevx::Scaling::Factors;
  }
  if ((options.preconditioner == ILUK) != options.factors.given())
    reject("syevx: the ILUK preconditioner and the factors of iluk_factorize need each other");
  if (options.factors.given()) call.factors = checked_factors(arguments, options.factors, call.order());
  const bool iterates = method == Filtered || method == LOBPCG || (method == Auto && call.history.given());
  if (iterates && !call.at_an_end()) reject("syevx: an iteration finds only the smallest or the largest eigenvalues");
  if (!(options.tolerance >= 0) || !(options.accuracy >= 0) || options.max_iterations < 0)
    reject("syevx: tolerance is {}, accuracy {} and max_iterations {}, but none may be negative", options.tolerance,
           options.accuracy, options.max_iterations);
  call.method = static_cast<char>(method);
  call.tolerance = options.tolerance;
  call.accuracy = options.accuracy;
  call.max_iterations = options.max_iterations;
}

Syevx checked(runtime::Arguments& arguments, const AnyOperator& a, const AnyMatrix& w, const AnyMatrix& v,
              const SyevxOptions& options) {
  using enum Range;
  checked_operator(arguments, a);
  const int64_t n = a.order();
  const DType real = real_type(arguments.dtype());
  const bool vectors = arguments.flag("jobz", options.jobz, {Job::None, Job::Vectors}) == Job::Vectors;
  Syevx call{.a = a,
             .w = arguments.output("w", w, {std::min(w.rows, n), 1, real}),
             .vectors = vectors ? arguments.output("V", v, {n, w.rows}) : AnyMatrix{},
             .uplo = arguments.flag("uplo", options.uplo),
             .low = options.low,
             .high = options.high,
             .counts = arguments.optional_indices("counts", options.counts, 1),
             .info = arguments.info(options.info)};
  if (const AnyMatrix& guess = options.guess; guess.given()) {
    const runtime::Shape shape{n, std::min(guess.cols, w.rows)};
    call.guess = arguments.input_or_same("guess", guess, call.vectors, shape);
  }
  if (options.history.given())
    call.history = arguments.output("history", options.history, {options.history.rows, 1, real});
  check_range(call, arguments.flag("range", options.range, {Smallest, Largest, LargestMagnitude, Index, Value}),
              options);
  check_method(arguments, call, options);
  return call;
}

/// Makes a family refuse the calls that ask for a method other than its own.
FamilyOf<Syevx> of_method(Method own, FamilyOf<Syevx> family) {
  family.can_run = [own, kernel = family.is_kernel(), inner = family.can_run](
                       const Context& context, const void* erased, const Knobs& knobs) -> Refusal {
    const auto& call = *static_cast<const Syevx*>(erased);
    const bool iterates = own == Method::Filtered || own == Method::LOBPCG;
    const auto method = static_cast<Method>(call.method);
    if (method == Method::Auto ? !iterates && !call.history.empty() && !call.w.empty()
                               : method != own && !call.w.empty())
      return "the call asks for another method";
    if (iterates && (!call.at_an_end() || call.w.empty()))
      return "it finds only the smallest or the largest eigenvalues";
    if (iterates && context.queue().state().driver->capturing()) return "it waits, which a graph capture cannot do";
    const bool one_extreme = call.w.rows == 1 && call.at_an_end() && !call.by_magnitude;
    if (kernel && (!one_extreme || call.a.sparse.given() || call.history.given()))
      return "it finds one extreme pair of a dense item";
    return inner(context, erased, knobs);
  };
  return family;
}

const auto& syevx_op = define_op<Syevx>({
    .name = "syevx",
    .fields = {exact_key("type"), exact_key("sparse"), exact_key("jobz"), log_key("n", 3), log_key("k", 2),
               log_key("batch")},
    .key =
        [](const Syevx& call) {
          return Key{call.dtype(),
                     KeyValue::whether(call.a.sparse.given()),
                     call.vectors.given() ? Job::Vectors : Job::None,
                     call.order(),
                     call.w.rows,
                     call.w.batch};
        },
    .families = {of_method(Method::DirectSubset, gpu_family<Syevx>("extreme", syevx_extreme, {{"chunks", {1, 2, 3}}})),
                 of_method(Method::DirectSubset,
                           cpu_family<Syevx>("extreme", order_at_most<128>, BATCHLAS_PER_ISA(syevx_lanes_extreme))),
                 of_method(Method::DirectSubset, revised(2, driver<Syevx>("subset", passes::always, syevx_subset))),
                 of_method(Method::Direct, revised(2, driver<Syevx>("direct", passes::always, syevx_direct))),
                 of_method(Method::Filtered, revised(2, driver<Syevx>("filtered", passes::always, syevx_filtered))),
                 of_method(Method::LOBPCG, revised(2, driver<Syevx>("lobpcg", passes::always, syevx_lobpcg)))},
});

const Described syevx_description(erased::syevx, syevx<MatrixView<Complex>>, syevx_op, checked,
                                  {.summary = {.does = "Some eigenpairs, dense or sparse"},
                                   .operands = {input("a"), "w", optional("v")},
                                   .options = {input("factors"), input("guess"), reals(vectors("history"))},
                                   .c = "jobz uplo range method preconditioner n k a[n] first low high factors "
                                        "tolerance max_iterations w[k] v[n,k] counts info"});

}  // namespace

constinit decltype(erased::syevx) erased::syevx{syevx_description};

}  // namespace batchlas
