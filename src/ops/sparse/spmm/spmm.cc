#include "batchlas/ops/spmm.hh"

#include "descriptions/described.hh"
#include "ops/sparse/spmm/call.hh"
#include "runtime/csr.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace select;

Spmm checked(runtime::Arguments& arguments, const AnyCsr& a, const AnyMatrix& b, const AnyMatrix& c,
             const SpmmOptions& options) {
  arguments.lead("C", c);
  runtime::sparse_input(arguments, "A", a);
  const bool turn_a = arguments.flag("transA", options.transA) != Transpose::NoTrans;
  const bool turn_b = arguments.flag("transB", options.transB) != Transpose::NoTrans;
  const int64_t depth = turn_a ? a.rows : a.cols;
  arguments.input("B", b, {turn_b ? c.cols : depth, turn_b ? depth : c.cols});
  const std::complex alpha = arguments.scalar("alpha", options.alpha);
  const std::complex beta = arguments.scalar("beta", options.beta);
  return {.a = a,
          .b = (turn_b ? b.transposed() : b).block(0, 0, alpha == 0.0 ? 0 : depth, c.cols),
          .c = c,
          .out = arguments.updated("C", c, options.out, {turn_a ? a.cols : a.rows, c.cols}),
          .alpha = {alpha.real(), alpha.imag()},
          .beta = {beta.real(), beta.imag()},
          .transposed = turn_a,
          .conjugate_a = options.transA == Transpose::ConjTrans,
          .conjugate_b = options.transB == Transpose::ConjTrans};
}

Refusal can_transpose(const Context& context, const Spmm& call, const Knobs& /*knobs*/) {
  if (!call.transposed) return "it only transposes A";
  if (call.b.rows == 0) return "A is not read";
  gpu::Stream probe = context.stream();
  probe.probe = true;
  const Refusal refusal = precision_refusal(context, call.dtype());
  return refusal != nullptr ? refusal : transpose_sparse(probe, call.a, {});
}

void multiply_by_transposed_copy(Context& context, const Spmm& call, const Knobs& /*knobs*/) {
  const auto list = [&](DType dtype, int64_t size) { return context.scratch(dtype, size, 1, call.out.batch); };
  Spmm plain = call;
  plain.transposed = false;
  plain.a = {call.a.cols, call.a.rows, list(call.dtype(), call.a.values.rows), list(DType::I32, call.a.cols + 1),
             list(DType::I32, call.a.values.rows)};
  context.step("transpose sparse", [&] { transpose_sparse(context.stream(), call.a, plain.a); });
  context.run(plain);
}

const auto& spmm_op = define_op<Spmm>({
    .name = "spmm",
    .fields = {exact_key("type"), exact_key("transposed"), log_key("n"), log_key("per_row"), log_key("columns", 2),
               log_key("batch")},
    .key =
        [](const Spmm& call) {
          return Key{call.dtype(),  KeyValue::whether(call.transposed),
                     call.a.cols,   call.a.values.rows / std::max<int64_t>(call.a.rows, 1),
                     call.out.cols, call.out.batch};
        },
    .families = {gpu_family<Spmm>("adaptive", spmm_adaptive), gpu_family<Spmm>("gather", spmm_gather),
                 revised(2, gpu_family<Spmm>("staged", spmm_staged, {{"chunks", {8, 4}}})),
                 gpu_family<Spmm>("linked", spmm_linked), gpu_family<Spmm>("scatter", spmm_scatter),
                 gpu_family<Spmm>("scatter_rows", spmm_scatter_rows, {{"columns", {4, 2}}}),
                 family<Spmm>("transposing", FamilyKind::GpuDriver, {}, can_transpose, multiply_by_transposed_copy),
                 cpu_family<Spmm>("strips", any_size, BATCHLAS_PER_ISA(spmm_strips)), vendor_family<Spmm>()},
});

const Described spmm_description(erased::spmm, spmm<Complex>, spmm_op, checked,
                                 {.summary = {.does = "Sparse times dense", .cuda = "`cusparseSpMM`"},
                                  .operands = {input("a"), input("b"), "c"},
                                  .c = "transA transB m n k alpha a b[k,n]^transB beta c[m,n]"});

}  // namespace

constinit decltype(erased::spmm) erased::spmm{spmm_description};

}  // namespace batchlas
