#include "passes/run.hh"

namespace batchlas::passes {

template void run_pass(select::Context&, const Move&);
template void run_pass(select::Context&, const Rescale&);
template void run_pass(select::Context&, const TracePivots&);
template void run_pass(select::Context&, const MergeInfo&);
template void run_pass(select::Context&, const CheckDiagonal&);

}  // namespace batchlas::passes
