// The rank is the number of singular values above a cut-off.
#include "batchlas/ops/matrix_rank.hh"

#include "ops/svd/pinv/call.hh"
#include "ops/svd/pinv/families.hh"

namespace batchlas {
namespace {

using namespace ops;
using namespace passes;
using namespace select;

Truncation checked_rank(runtime::Arguments& arguments, const AnyMatrix& a, Span<int32_t> counts,
                        const MatrixRankOptions& options) {
  Truncation call = checked_truncation(arguments, a, options);
  call.absolute = options.absolute;
  call.counts = arguments.indices("counts", counts, 1);
  return call;
}

void count_values(Context& context, const Truncation& call, const Knobs& /*knobs*/) {
  const TruncatedSvd svd(context, call);
  run_pass(context, OnReals<Truncate>{{.call = svd.call, .found = svd.found}});
}

const auto& matrix_rank_op = define_op<Truncation>(truncating_op("matrix_rank", count_values));

}  // namespace

Event erased::matrix_rank(Queue& queue, const AnyMatrix& a, Span<int32_t> counts, const MatrixRankOptions& options,
                          Workspace workspace) {
  return submit(matrix_rank_op, queue, workspace, checked_rank, a, counts, options);
}

std::size_t erased::matrix_rank_buffer_size(Queue& queue, const AnyMatrix& a, Span<int32_t> counts,
                                            const MatrixRankOptions& options) {
  return buffer_size(matrix_rank_op, queue, checked_rank, a, counts, options);
}

}  // namespace batchlas
