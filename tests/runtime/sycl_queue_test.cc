// A queue over a user's sycl::queue.
#include <gmock/gmock.h>

#include "batchlas/batchlas.hh"
#include "batchlas/device.hh"

namespace batchlas::test {

/// It allows blocks of 128 threads, but its compiled form is said to allow only 64.
struct Hungry {
  static constexpr int max_threads = 128;
  int* threads;
  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    if (block.thread() == 0) *threads = block.threads();
  }
};

}  // namespace batchlas::test

namespace batchlas::gpu::native {
template <>
int ask_most_threads<Entry<Block, test::Hungry>>(const Stream& /*stream*/) {
  return 64;
}
}  // namespace batchlas::gpu::native

namespace batchlas::test {
namespace {

class UsersQueue : public testing::Test {
 protected:
  void SetUp() override {
    if (Device::list().size() < 2) GTEST_SKIP() << "there is no SYCL device";
    const Queue own(device());
    native = *static_cast<sycl::queue*>(own.native_handle());
  }

  static Device device() { return Device("sycl"); }

  std::optional<sycl::queue> native;
};

TEST_F(UsersQueue, IsTheNativeHandleAndOrdersOurOpsWithItsKernels) {
  sycl::queue users(native->get_device(), {sycl::property::queue::in_order()});
  Queue queue(device(), &users);
  EXPECT_EQ(queue.native_handle(), &users);
  float* const a = sycl::malloc_device<float>(100, users);
  float* const doubled = sycl::malloc_shared<float>(100, users);
  users.parallel_for(sycl::range<1>(100), [=](sycl::id<1> i) { a[i] = static_cast<float>((i[0] + 1) * (i[0] + 1)); });
  potrf(queue, MatrixView<float>(a, 1, 1, 100));
  users.parallel_for(sycl::range<1>(100), [=](sycl::id<1> i) { doubled[i] = 2 * a[i]; });
  queue.record().wait();
  for (int i = 0; i < 100; ++i) EXPECT_FLOAT_EQ(doubled[i], 2.0F * static_cast<float>(i + 1));
  sycl::free(a, users);
  sycl::free(doubled, users);
}

TEST_F(UsersQueue, MustBeInOrder) {
  sycl::queue unordered(native->get_device());
  EXPECT_THAT([&] { Queue(device(), &unordered); },
              testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("in_order")));
}

TEST_F(UsersQueue, ChecksALaunchAgainstTheLimitOfItsKernel) {
  const Queue queue(device(), &*native);
  const Hungry kernel{sycl::malloc_shared<int>(1, *native)};
  const gpu::Stream probe{.native = &*native, .limits = gpu::limits_of(queue), .probe = true};
  EXPECT_THAT(gpu::launch(probe, {1, 128}, kernel), testing::HasSubstr("the kernel's registers"));
  EXPECT_THROW(gpu::launch(queue, {1, 128}, kernel), DeviceError);
  gpu::launch(queue, {1, 64}, kernel);
  native->wait();
  EXPECT_EQ(*kernel.threads, 64);
  sycl::free(kernel.threads, *native);
}

TEST_F(UsersQueue, RunsGroupRoutinesInAPlainKernel) {
  using Room = device::Room<float, 2, gpu::WholeBlock>;
  float* const x = sycl::malloc_shared<float>(2, *native);
  x[0] = 4;
  x[1] = 11;
  native->submit([&](sycl::handler& handler) {
    const sycl::local_accessor<Room> room(1, handler);
    handler.parallel_for(sycl::nd_range<1>(64, 64),
                         [=](sycl::nd_item<1> item) BATCHLAS_SUB_GROUPS_OF(BATCHLAS_SYCL_WIDTH) {
                           const gpu::WholeBlock block(gpu::Block({item, &room[0]}, 0));
                           device::assemble(block, room[0].matrix(2),
                                            [](int i, int j) { return static_cast<float>(3 * i + 2 * j - i * j); });
                           device::gesv(block, room[0], room[0].matrix(2), {x, 2});
                         });
  });
  native->wait();
  EXPECT_FLOAT_EQ(x[0], 1);
  EXPECT_FLOAT_EQ(x[1], 2);
  sycl::free(x, *native);
}

}  // namespace
}  // namespace batchlas::test
