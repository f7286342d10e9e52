// A capture fails if a call waits or allocates, so this also shows that native routes are asynchronous.
#include <cuda_runtime_api.h>

#include <memory>

#include "batchlas/errors.hh"
#include "ops/fixture.hh"

namespace batchlas::test {
namespace {

void require(cudaError_t status, const std::string& step) {
  if (status != cudaSuccess) throw DeviceError(step + ": " + cudaGetErrorString(status));
}

/// Records `call` into a graph, and then runs the graph.
void replay(cudaStream_t stream, const std::function<void()>& call) {
  cudaGraph_t graph = nullptr;
  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "beginning the capture");
  try {
    call();
  } catch (...) {
    cudaStreamEndCapture(stream, &graph);
    throw;
  }
  require(cudaStreamEndCapture(stream, &graph), "ending the capture");
  const std::shared_ptr<CUgraph_st> graph_owner(graph, cudaGraphDestroy);
  std::size_t nodes = 0;
  require(cudaGraphGetNodes(graph, nullptr, &nodes), "counting the nodes");
  if (nodes == 0) throw DeviceError("the graph is empty: the work went to another stream");
  cudaGraphExec_t executable = nullptr;
  require(cudaGraphInstantiate(&executable, graph, 0), "instantiating the graph");
  const std::shared_ptr<CUgraphExec_st> executable_owner(executable, cudaGraphExecDestroy);
  require(cudaGraphLaunch(executable, stream), "launching the graph");
  require(cudaStreamSynchronize(stream), "running the graph");
}

class Graphs : public OpTest {};

TEST_P(Graphs, CaptureEveryNativeRoute) {
  auto* const stream = static_cast<cudaStream_t>(queue().native_handle());
  for (const int64_t n : {3, 12, 32, 64, 130}) {
    const cases::Problem captured = problem(n, variant(n % 3));
    Trial trial(rig(), captured, random_items(captured, 2));
    for (const Route route : wanted(trial.routes())) {
      const bool polls = route->family->name == "filtered" || route->family->name == "lobpcg";
      if (!is_native(route) || polls) continue;
      const Outcome replayed = trial.run(route, [=](const auto& call) { replay(stream, call); });
      if (!expect(replayed.failure)) continue;
      EXPECT_EQ(replayed.bits, trial.run(route).bits) << trial.describe() << " route=" << route->spelling;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Graphs, testing::ValuesIn(targets({device_kinds().back()})),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
