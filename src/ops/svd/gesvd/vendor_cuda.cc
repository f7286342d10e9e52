// The QR algorithm. gesvdjBatched is less accurate than LAPACK, tighter tolerances included, and gesvdaStridedBatched
// goes through Aᴴ A.
#include "ops/svd/gesvd/vendor.hh"
#include "vendor/cuda_loop.hh"

namespace batchlas::vendor::cuda {
namespace {

void solve(Context& context, const ScaledSvd& svd, const AnyMatrix& vh) {
  const AnyMatrix& a = svd.work;
  Library::run(context, Dither{.a = a});
  const cudaDataType type = data_type(a.dtype);
  const cudaDataType real = data_type(svd.values.dtype);
  const char jobu = left_job(svd);
  const char jobvt = vh.given() ? 'S' : 'N';
  const WorkSize size = work_size(context, "Xgesvd_bufferSize", [&](auto handle, auto options, auto... bytes) {
    return loaded<cusolverDnXgesvd_bufferSize>(handle, options, jobu, jobvt, a.rows, a.cols, type, nullptr, a.rows,
                                               real, nullptr, type, nullptr, a.rows, type, nullptr, a.cols, type,
                                               bytes...);
  });
  for_each_item(context, "Xgesvd", a.batch, size, [&](const Solver& own, int64_t index) {
    return loaded<cusolverDnXgesvd>(own.handle, own.options, jobu, jobvt, a.rows, a.cols, type, item(a, index), a.rows,
                                    real, item(svd.values, index), type, item(svd.left, index), a.rows, type,
                                    item(vh, index), a.cols, type, own.work, size.device, own.host_work, size.host,
                                    svd.failures + index);
  });
}

Refusal can_run(const Context& context, const ItemByItem<Gesvd>& call) {
  const Refusal refused = spectrum_refusal(call);
  return refused != nullptr ? refused : uncaptured_refusal(context, {});
}

void run(Context& context, const ItemByItem<Gesvd>& call) {
  leave_room_for_capture<Gesvd>(context, call);
  gesvd<Library>(context, call, solve);
}

const select::VendorRoutine<ItemByItem<Gesvd>> loop(Backend::CUDA, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::cuda
