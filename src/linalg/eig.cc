// Eigenvalues and eigenvectors of general items.
#include "batchlas/linalg_eig.hh"
#include "batchlas/ops/geev.hh"
#include "linalg/kernel_equal_values.hh"
#include "linalg/kernel_pencil.hh"
#include "linalg/request.hh"
#include "ops/general/gebal/call.hh"
#include "passes/run_groups.hh"
#include "runtime/text.hh"

namespace batchlas::linalg {
namespace {

/// Its first flag is how many sides have vectors: none, the right, or both. The values of a pencil are w over beta.
void plan_eig(Plan& plan) {
  const int64_t order = plan.order(0);
  if (plan.in(1).given() && order != plan.order(1)) {
    runtime::reject("{}: a has the shape {} and b {}; they need one order", plan.title(), plan.shape_of(0),
                    plan.shape_of(1));
  }
  const int sides = plan.flag(0).as<int>();
  const DType complex = ops::complex_type(plan.dtype());
  plan.vector("w", order, complex);
  if (plan.in(1).given()) plan.vector("beta", order, complex);
  if (sides > 0) plan.matrix("V", order, order, complex);
  if (sides > 1) plan.matrix("left", order, order, complex);
}

AnyMatrix output_of(const Work& work, std::size_t index) {
  return index < work.out.size() ? work.out[index] : AnyMatrix{};
}

void run_eig(Work& work) {
  const auto output = [&](std::size_t index) { return output_of(work, index); };
  const auto job = [&](std::size_t index) { return output(index).given() ? Job::Vectors : Job::None; };
  batchlas::erased::geev(work.queue, work.in[0], output(0), output(2), output(1),
                         {.jobvl = job(2), .jobvr = job(1), .info = work.info});
}

const Function& define_eig(const char* name, const char* title) {
  return define({.name = name, .title = title, .inputs = {{"a"}}, .plan = plan_eig, .run = run_eig});
}

const Function& general_eigenvalues = define_eig("general_eigenvalues", "eigvals");
const Function& general_eigenpairs = define_eig("general_eigenpairs", "eig");

[[maybe_unused]] const Function& pencil_eigenpairs = define({
    .name = "pencil_eigenpairs",
    .title = "eig",
    .inputs = {{"a"}, {"b"}},
    .plan = plan_eig,
    .run =
        [](Work& work) {
          passes::run_groups(work.context, SolvePencils{work.in[0], work.in[1], work.out[0], work.out[1],
                                                        output_of(work, 2), output_of(work, 3), work.info.data()});
        },
});

/// For the derivatives.
[[maybe_unused]] const Function& find_equal_values = define({
    .name = "find_equal_values",
    .title = "backward",
    .inputs = {{"a"}, {"w"}, {"v"}, {"left"}, {"largest", Axes::Matrix, Type::Real}},
    .plan = [](Plan& plan) { plan.matrix("marks", plan.order(0), plan.order(0), plan.real()); },
    .run =
        [](Work& work) {
          const auto& in = work.in;
          passes::run_pass(work.context, FindEqualValues{in[0], in[1], in[2], in[3], in[4], work.out[0]});
        },
    .fails = false,
});

}  // namespace

erased::Request erased::eig(const AnyMatrix& a, bool vectors, const EigOptions& options) {
  if (!vectors && options.left.given()) runtime::reject("eigvals: left is given, but only eig finds vectors");
  if (!vectors) return request(general_eigenvalues, {0}, {a}, options.info);
  Request made = request(general_eigenpairs, {options.left.given() ? 2 : 1}, {a}, options.info);
  if (options.left.given()) made.last = options.left;
  return made;
}

}  // namespace batchlas::linalg
